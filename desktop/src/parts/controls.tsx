import type { LucideIcon } from "lucide-react";
import type { ButtonHTMLAttributes, ReactNode } from "react";
import { number } from "../wording";

interface ButtonProps extends ButtonHTMLAttributes<HTMLButtonElement> {
  icon?: LucideIcon;
  /** For a button that shows only its icon. */
  label?: string;
  look?: "primary" | "quiet";
  /** The key that presses it. The shell looks for this. */
  shortcut?: string;
}

export function Button({ icon: Icon, label, look, shortcut, children, ...rest }: ButtonProps) {
  const title = [rest.title ?? label, shortcut && `(${shortcut})`].filter(Boolean).join(" ");
  return (
    <button
      type="button"
      aria-label={label}
      aria-keyshortcuts={shortcut?.replace(/^[A-Z]$/, "Shift+$&")}
      data-key={shortcut}
      {...rest}
      title={title || undefined}
      className={`button ${look ?? ""} ${children ? "" : "bare"}`}
    >
      {Icon && <Icon size={14} aria-hidden />}
      {children}
    </button>
  );
}

export function Badge({ tone = "plain", children }: { tone?: string; children: ReactNode }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

export function Lines({ added, removed }: { added: number | null; removed: number | null }) {
  return (
    <span className="counts">
      {!!added && <span className="good">+{number(added)}</span>}
      {!!removed && <span className="bad">−{number(removed)}</span>}
    </span>
  );
}

export function Check(props: { on: boolean; set(on: boolean): void; children: ReactNode }) {
  return (
    <label className="check">
      <input type="checkbox" checked={props.on} onChange={() => props.set(!props.on)} />
      {props.children}
    </label>
  );
}
