// JSON whose numbers are written back as they came: an id beyond 2^53 isn't rounded, and 2.0 doesn't become 2.

class Written extends Number {
  constructor(source) {
    super(source);
    this.toJSON = () => JSON.rawJSON(source);
  }
}

const revive = (_, value, { source } = {}) =>
  typeof value === "number" && source && String(value) !== source ? new Written(source) : value;

/** Reviving is slow, so it is kept for texts that may need it. */
export const parse = (text) => JSON.parse(text, /(?:^|[:,[\s])-?(?:\d{16}|\d+\.0+\b|[\d.]+e)/i.test(text) ? revive : undefined);

export const pretty = (value) => JSON.stringify(value, null, 2);

export function brief(data) {
  const text = JSON.stringify(data ?? null);
  return text.length > 200 ? `${text.slice(0, 200)}…` : text;
}
