// Metadata may hold numbers that a double would round, such as another system's 64-bit ids.

import { isSafeNumber, LosslessNumber, parse, stringify } from "lossless-json";

export function parseJson(text: string): unknown {
  return parse(text, null, {
    parseNumber: (digits) => (isSafeNumber(digits) ? Number(digits) : new LosslessNumber(digits)),
    onDuplicateKey: ({ newValue }) => newValue,
  });
}

/** `NaN` would be sent as null, which means "the default" or "no limit". */
export function toJson(value: unknown): string | undefined {
  return stringify(value, (name, field) => {
    if (typeof field === "number" && !Number.isFinite(field)) throw new TypeError(`${name} is ${field}`);
    return field;
  });
}
