// Times as a person types them here: in the browser's zone, and as the page itself spells them.

const DAY_MS = 86_400_000;
const CLOCK = /^(?<before>\D*?)(\d\d?)(?:[:.](\d\d)(?:[:.](\d\d))?)?(?<after>\D*)$/;
const ISO = /^(\d{4})-(\d\d)-(\d\d)(?:t(?=\d))?/;
const HALVES = new Intl.DateTimeFormat(undefined, { hour: "numeric", hour12: true });

const plain = (text: string) =>
  text
    .toLowerCase()
    .replace(/[\s,]+/g, " ")
    .replace(/[\u200e\u200f]/g, "")
    .trim();
const half = (hour: number) =>
  plain(
    HALVES.formatToParts(new Date(2000, 0, 1, hour)).find((part) => part.type === "dayPeriod")
      ?.value ?? "?",
  );

/**
 * What the server is to be asked: a time of day gets its offset, and all else stays as it is.
 * `since` is when the history begins. A minute means its end, so "14:30" finds the row that says so.
 */
export function forServer(typed: string, since: string, now = new Date()): string {
  const text = plain(typed);
  const [date, rest] = dayIn(text, new Date(since), now) ?? [undefined, text];
  const clock = clockIn(rest.replace(/^at /, ""));
  if (!clock && (rest || !date)) return typed;
  const moment = new Date(date ?? now);
  if (clock) moment.setHours(clock.hour, clock.minute, clock.second ?? 0, 0);
  else if (text !== "yesterday") moment.setHours(0, 0, 0, 0);
  if (!date && moment > now) moment.setDate(moment.getDate() - 1);
  const end = +moment + (!clock ? 0 : clock.second === undefined ? 59_999 : 999);
  return withOffset(new Date(moment > now ? moment : Math.min(end, +now)));
}

/** The day that the text begins with, and the rest of the text. */
function dayIn(text: string, since: Date, now: Date): [Date, string] | undefined {
  const iso = text.match(ISO);
  if (iso) {
    const date = new Date(+iso[1], +iso[2] - 1, +iso[3]);
    const exists = date.getMonth() === +iso[2] - 1;
    return exists ? [date, text.slice(iso[0].length).trim()] : undefined;
  }
  // Every language has its own order and names, so each day is spelt and compared.
  const spell = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
  for (let back = 0; back <= (+now - +since) / DAY_MS + 2; back++) {
    const date = new Date(now);
    date.setDate(now.getDate() - back);
    const names = [spell.format(date), ["today", "yesterday"][back]];
    const name = names
      .map((each) => each && plain(each))
      .find((each) => each && `${text} `.startsWith(`${each} `));
    if (name) return [date, text.slice(name.length).trim()];
  }
  return undefined;
}

function clockIn(text: string) {
  const found = text.match(CLOCK);
  if (!found) return undefined;
  const [, before, hours, minutes, seconds, after] = found;
  const word = `${before}${after}`.trim();
  const [isAm, isPm] = [
    ["am", half(9)],
    ["pm", half(21)],
  ].map((words) => words.includes(word));
  const isValid = word ? (isAm || isPm) && +hours <= 12 : minutes !== undefined && +hours < 24;
  if (!isValid || +minutes > 59 || +seconds > 59) return undefined;
  return {
    hour: word ? (+hours % 12) + (isPm ? 12 : 0) : +hours,
    minute: +(minutes ?? 0),
    second: seconds === undefined ? undefined : +seconds,
  };
}

function withOffset(moment: Date): string {
  const east = -moment.getTimezoneOffset();
  const local = new Date(+moment + east * 60_000).toISOString().slice(0, -1);
  const offset = new Date(Math.abs(east) * 60_000).toISOString().slice(11, 16);
  return `${local}${east < 0 ? "-" : "+"}${offset}`;
}
