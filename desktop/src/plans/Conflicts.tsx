import { useState } from "react";
import type { Clash, Conflict, Plan } from "../mcp/results";
import { Button } from "../parts/controls";
import { Prose } from "../parts/states";
import { capital, count, oneLine, printable } from "../wording";
import { stepsOf, type Spot } from "./review";
import { LaterChange } from "./Standing";
import { spotKey, type Choosing, type Verdict } from "./useChoices";

const AT_FIRST = 50;
// The conflicts with no lines to show in which later work can give way.
const WHOLE =
  /^(created-then-moved|mode-changed|database-changed|replaced-since|folder-in-the-way|not-a-folder)$/;
const TEXTS = { before: "Before the change", after: "As it left them", today: "Today" } as const;
const VERDICTS: [Verdict, string][] = [
  ["kept", "Keep mine"],
  ["overridden", "Take it back"],
];

export const spotsOf = ({ path, clashes }: Conflict): Spot[] =>
  clashes.length ? clashes.map((clash) => [path, clash.line ?? 0]) : [[path, 0]];

/** Each place where later work is in the way. With `choosing`, the ways out of it too. */
export function Conflicts({ plan, choosing }: { plan: Plan; choosing?: Choosing }) {
  const [shown, setShown] = useState(AT_FIRST);
  const places = plan.conflicts.flatMap((conflict) =>
    (conflict.clashes.length ? conflict.clashes : [undefined]).map((clash) => ({
      conflict,
      clash,
    })),
  );
  if (!places.length) return null;
  const isAlone = !stepsOf(choosing?.whole.plan ?? plan).length && !plan.gap_count;
  return (
    <div
      className={`conflicts ${isAlone ? "alone" : ""}`}
      role="region"
      aria-label="Conflicts"
      tabIndex={0}
    >
      {places.slice(0, shown).map((place, at) => (
        <Place key={at} {...place} choosing={choosing} />
      ))}
      {places.length > shown && (
        <Button onClick={() => setShown(places.length)}>
          Show {count(places.length - shown, "more conflict")}
        </Button>
      )}
    </div>
  );
}

function Place(props: { conflict: Conflict; clash?: Clash; choosing?: Choosing }) {
  const { conflict, clash, choosing } = props;
  const spot: Spot = [conflict.path, clash?.line ?? 0];
  const name = oneLine(conflict.path || ".") + (clash?.line ? `:${clash.line}` : "");
  const verdict = choosing?.verdicts[spotKey(spot)];
  const hasTexts = clash && (clash.before ?? clash.after ?? clash.today) !== null;
  // The reason for a file is that of its first conflict, and that one says no more than the link.
  const isExplained = clash?.caused_by && conflict.kind === "same-lines";
  const offered = choosing && (clash || WHOLE.test(conflict.kind)) ? VERDICTS : [];
  return (
    <div className="conflict" role="group" aria-label={`Conflict at ${name}`}>
      <div className="actions">
        <strong className="mono where">{name}</strong>
        <span className="verdicts">
          {offered.map(([each, words]) => (
            <Button
              key={each}
              aria-pressed={verdict === each}
              onClick={() => choosing!.decide([spot], each)}
            >
              {words}
            </Button>
          ))}
        </span>
      </div>
      <p>
        {!isExplained && <Prose>{`${capital(conflict.reason)}. `}</Prose>}
        {clash?.caused_by && (
          <>
            Changed since by{" "}
            <LaterChange id={clash.caused_by} cause={clash.cause} path={conflict.path} />
          </>
        )}
      </p>
      {hasTexts && (
        <dl className="texts">
          {Object.entries(TEXTS).map(([which, words]) => {
            const text = clash[which as keyof typeof TEXTS];
            return (
              <div key={which}>
                <dt>{words}</dt>
                <dd>
                  {text ? (
                    <pre>{printable(text.replaceAll("\r\n", "\n"))}</pre>
                  ) : (
                    <i className="faint">{text === null ? "no file" : "no lines"}</i>
                  )}
                </dd>
              </div>
            );
          })}
        </dl>
      )}
      {!!offered.length && !choosing!.behind && (
        <Effect {...{ spot, verdict }} choosing={choosing!} />
      )}
    </div>
  );
}

/** What the plan now does here, which is not always what was asked. */
function Effect(props: { spot: Spot; verdict?: Verdict; choosing: Choosing }) {
  const { spot, verdict, choosing } = props;
  const { plan } = choosing.whole;
  const left = plan.conflicts.find((conflict) => conflict.path === spot[0]);
  const spots = left ? spotsOf(left) : [];
  if (verdict === "kept") return <p className="faint">Today's version stays.</p>;
  if (!verdict) {
    const isWritten = stepsOf(plan).some((step) => step.path === spot[0]);
    return isWritten ? null : <p className="faint">Until you choose, this file is left alone.</p>;
  }
  if (spots.some((each) => each[1] === spot[1]))
    return (
      <p className="warn">
        <Prose>{`This cannot go back alone: ${left!.reason}.`}</Prose>
      </p>
    );
  if (left && !stepsOf(plan).some((step) => step.path === spot[0]))
    return <p className="warn">It goes back once this file's other conflicts are decided.</p>;
  return <p className="faint">It goes back as shown below. Today's version is saved first.</p>;
}
