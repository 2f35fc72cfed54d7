import { ArrowLeft } from "lucide-react";
import type { ReactNode } from "react";
import { useShell } from "../shell";
import { Button } from "./controls";

interface Props {
  title: ReactNode;
  /** What stands under the title: facts, buttons and notices. */
  about?: ReactNode;
  footer?: ReactNode;
  children?: ReactNode;
}

/** The frame of every view. */
export function Panel({ title, about, footer, children }: Props) {
  const { back } = useShell();
  return (
    <>
      <div className="about">
        <div className="heading">
          {back && <Button icon={ArrowLeft} label="Back" look="quiet" onClick={back} />}
          <h2 tabIndex={0}>{title}</h2>
        </div>
        {about}
      </div>
      {children}
      {footer && <div className="footer">{footer}</div>}
    </>
  );
}
