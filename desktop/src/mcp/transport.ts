export type Method = "tools/call" | "resources/read";

/** All that differs between hosts: how one MCP request reaches the server. */
export interface Transport {
  /** Whether the server takes this page's word that a person approved. */
  approves: boolean;
  request(method: Method, params: Params, approved: boolean): Promise<any>;
}

export interface Params {
  name?: string;
  arguments?: object;
  uri?: string;
  _meta: Record<string, unknown>;
}

/** The server said no. */
export class Failure extends Error {
  constructor(
    message: string,
    readonly hint = "",
  ) {
    super(message);
  }
}

/** The server would do it only if forced. */
export class NeedsForce extends Failure {}

/** The server gave no answer, so a write may or may not have happened. */
export class Disconnected extends Failure {}

/** An error of the protocol has its hint in its text. */
export function refusal(text: string): Failure {
  const [message, hint] = text.split("\nNext: ");
  return new Failure(message, hint);
}

export function asFailure(error: unknown): Failure {
  return error instanceof Failure ? error : new Failure(String(error));
}
