import { memo } from "react";
import type { Entry, Prompt } from "../mcp/results";
import { Badge, Lines } from "../parts/controls";
import { clock, count, moment, oneLine } from "../wording";

const SESSION_LENGTH = 12;
const TONES = { passed: "good", failed: "bad", unknown: "plain" };

/** A prompt's row. `whole` comes a moment after it, and has all of its calls. */
export const PromptLine = memo(({ of, whole }: { of: Entry; whole?: Prompt }) => (
  <div className="stretch">
    <div className="second">
      <span className="agent">{oneLine(of.agent ?? "")}</span>
      <span className="stretch">{oneLine(of.session ?? "").slice(0, SESSION_LENGTH)}</span>
      {whole && <span className="size">{sizeOf(whole)}</span>}
      {whole && <Lines added={whole.lines_added} removed={whole.lines_removed} />}
    </div>
    <div className="first">
      <strong className={`stretch ${whole?.state === "undone" ? "undone" : ""}`}>
        {of.prompt ? oneLine(of.prompt) : "No prompt was recorded"}
      </strong>
      {whole && <PromptMarks prompt={whole} brief />}
      <time className="roomy" title={moment(of.time)}>
        {clock(of.time)}
      </time>
    </div>
  </div>
));

export const sizeOf = ({ calls, file_count }: Prompt) =>
  count(calls, "call") + (file_count ? `, ${count(file_count, "file")}` : "");

/** Where a prompt stands. With `brief`, only the two marks that matter most. */
export function PromptMarks({ prompt, brief }: { prompt: Prompt; brief?: boolean }) {
  const { running, state, test, commits, elsewhere } = prompt;
  const marks = [
    running && ["info", "working"],
    state !== "standing" && ["plain", state],
    test?.verdict === "failed" && [TONES.failed, outcomeOf(test, brief)],
    commits.length > 0 && ["info", count(commits.length, "commit")],
    test && test.verdict !== "failed" && [toneOf(test), outcomeOf(test, brief)],
    elsewhere.length > 0 && ["plain", "wrote elsewhere"],
  ].filter((each) => !!each);
  return marks.slice(0, brief ? 2 : undefined).map(([tone, words]) => (
    <Badge key={words} tone={tone}>
      {words}
    </Badge>
  ));
}

type Test = NonNullable<Prompt["test"]>;

const toneOf = (test: Test) => (test.outdated ? "warn" : TONES[test.verdict]);

function outcomeOf({ runs_tests, verdict, outdated }: Test, brief?: boolean): string {
  const what = runs_tests ? "tests" : "check";
  if (verdict === "unknown") return `${what} unknown`;
  if (!outdated) return `${what} ${verdict}`;
  return `${brief ? "" : `${what} `}${verdict}, then edited`;
}
