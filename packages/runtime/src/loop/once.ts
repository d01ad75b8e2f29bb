/** Remembers what `make` gave for an object, so that a long history is not read again on every turn. */
export function once<Key extends object, Value, Rest extends unknown[]>(
  make: (key: Key, ...rest: Rest) => Value,
): (key: Key, ...rest: Rest) => Value {
  const known = new WeakMap<Key, { rest: Rest; value: Value }>();
  return (key, ...rest) => {
    const entry = known.get(key);
    if (entry?.rest.every((each, at) => each === rest[at])) return entry.value;
    const value = make(key, ...rest);
    known.set(key, { rest, value });
    return value;
  };
}
