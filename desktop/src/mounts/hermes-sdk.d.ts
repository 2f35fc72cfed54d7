// The part of the Desktop SDK that the pane uses. The app supplies it; it is not published.
declare module "@hermes/plugin-sdk" {
  export const host: {
    state: { cwd: unknown };
    notify(toast: { kind: "info"; message: string }): void;
  };
  export function useValue(atom: unknown): string | null | undefined;
}
