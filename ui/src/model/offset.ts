const UNITS = [
  ["s", 9],
  ["ms", 6],
  ["us", 3],
] as const;

/** A file's offset as the server reads it back, to the nanosecond: "-1.5ms". */
export function formatOffset(offsetNs: bigint): string {
  const digits = (offsetNs < 0n ? -offsetNs : offsetNs).toString();
  if (offsetNs === 0n) return "0";
  const [unit, places] = UNITS.find(([, places]) => digits.length > places) ?? ["ns", 0];
  const point = digits.length - places;
  const fraction = digits.slice(point).replace(/0+$/, "");
  return `${offsetNs < 0n ? "-" : ""}${digits.slice(0, point)}${fraction && "."}${fraction}${unit}`;
}
