// Times as a person types them here: in the browser's zone, and as the page itself spells them.

import { clock, moment } from "./wording";

const DAY_MS = 86_400_000;
const CLOCK = /^(?:at )?(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)? ?([ap]m)?$/;
const ISO = /^(\d{4})-(\d\d)-(\d\d)(?:t(?=\d))?/;

/** The hour, the minute, and the second if one was given. */
type Clock = [number, number, number | undefined];

const plain = (text: string) =>
  text
    .toLowerCase()
    .replace(/[\s,]+/g, " ")
    .replace(/[\u200e\u200f]/g, "")
    .trim();

/**
 * What the server is to be asked: a time of day gets its offset, and all else stays as it is.
 * `since` is when the history begins. A minute means its end, so "14:30" finds the row that says so.
 */
export function forServer(typed: string, since: string, now = new Date()): string {
  const text = plain(typed);
  const [date, rest] = dayIn(text, new Date(since), now) ?? [undefined, text];
  const time = ownClock(text, rest, date ?? now) ?? plainClock(rest);
  if (!time && (rest || !date)) return typed;
  const start = new Date(date ?? now);
  if (time) start.setHours(time[0], time[1], time[2] ?? 0, 0);
  else if (text !== "yesterday") start.setHours(0, 0, 0, 0);
  if (!date && start > now) start.setDate(start.getDate() - 1);
  const end = +start + (!time ? 0 : time[2] === undefined ? 59_999 : 999);
  return withOffset(new Date(start > now ? start : Math.min(end, +now)));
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

/** As `tm` takes it: "14:30", "at 2pm". */
function plainClock(text: string): Clock | undefined {
  const [, hours, minutes, seconds, half] = text.match(CLOCK) ?? [];
  const isValid = half ? +hours <= 12 : minutes !== undefined && +hours < 24;
  if (!isValid) return undefined;
  const hour = half ? (+hours % 12) + (half === "pm" ? 12 : 0) : +hours;
  return [hour, +(minutes ?? 0), seconds === undefined ? undefined : +seconds];
}

/** As this page would spell some time of that day, in the browser's language. */
function ownClock(text: string, rest: string, date: Date): Clock | undefined {
  const [hours, minute, second] = (rest.match(/\d+/g) ?? []).map(Number);
  const hour = [hours, (hours + 12) % 24].find((each) => {
    const time = new Date(new Date(date).setHours(each, minute, second ?? 0)).toJSON();
    return time && [clock, moment].some((spell) => [text, rest].includes(plain(spell(time))));
  });
  return hour === undefined ? undefined : [hour, minute, second];
}

function withOffset(time: Date): string {
  const east = -time.getTimezoneOffset();
  const local = new Date(+time + east * 60_000).toISOString().slice(0, -1);
  const offset = new Date(Math.abs(east) * 60_000).toISOString().slice(11, 16);
  return `${local}${east < 0 ? "-" : "+"}${offset}`;
}
