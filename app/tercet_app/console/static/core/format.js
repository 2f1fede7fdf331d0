// Numbers and times, as people read them.

const MOMENTS = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const count = new Intl.NumberFormat("en").format;
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const moment = (time) => MOMENTS.format(new Date(time));

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(Math.max(0, seconds) * 1000)} ms`;
  if (seconds < 59.95) return `${seconds.toFixed(1)} s`;
  const whole = Math.round(seconds);
  const two = (size, unit, lesser, lesserUnit) =>
    `${Math.floor(whole / size)} ${unit} ${Math.floor((whole % size) / lesser)} ${lesserUnit}`;
  return whole < 3600 ? two(60, "min", 1, "s") : whole < 86400 ? two(3600, "h", 60, "min") : two(86400, "d", 3600, "h");
}

/** Until now, if it has no end. */
export const between = (start, end) => duration(((end ? Date.parse(end) : Date.now()) - Date.parse(start)) / 1000);

/** Of a step or an item that ran to its end here. */
export const took = ({ started_at, ended_at, kept }) => started_at && ended_at && !kept && between(started_at, ended_at);

export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [];
  return size ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
}
