/** Walks over plans, expressions and syntax as the plain data that they are, for passes that need to know few of their kinds. */
type Fields = Record<string, unknown>;

const isPlain = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** Copies `data`, offering each plain object to `map` after its fields. */
export function mapData<T>(data: T, map: (object: Fields) => object | undefined): T {
  const copies = new Map<unknown, unknown>();
  const copy = (value: unknown): unknown => {
    if (!Array.isArray(value) && !isPlain(value)) return value;
    if (copies.has(value)) return copies.get(value);
    const fields = Array.isArray(value) ? undefined : Object.fromEntries(Object.entries(value).map(([name, field]) => [name, copy(field)]));
    copies.set(value, fields ? (map(fields) ?? fields) : (value as unknown[]).map(copy));
    return copies.get(value);
  };
  return copy(data) as T;
}

export function objectsIn(data: unknown): Fields[] {
  const objects: Fields[] = [];
  mapData(data, (object) => void objects.push(object));
  return objects;
}
