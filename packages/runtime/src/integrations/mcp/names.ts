const MAX_LENGTH = 64;

/** FNV-1a, as seven characters. */
function fingerprint(text: string): string {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return (hash >>> 0).toString(36).padStart(7, "0");
}

/**
 * Gives each of a server's names a distinct one that every provider accepts. Permissions and stored threads
 * refer to tools by these, so they do not depend on the order of the listing.
 */
export function legalNames(names: readonly string[], prefix = ""): Map<string, string> {
  const start = /[^_-]$/.test(prefix) ? `${prefix}_` : prefix;
  const plain = (name: string): string => start + name.replace(/[^\w-]/g, "_");
  const claims = new Map<string, number>();
  for (const name of names) claims.set(plain(name), (claims.get(plain(name)) ?? 0) + 1);

  const legal = new Map<string, string>();
  for (const name of names.toSorted()) {
    let given = plain(name);
    const isEntitled = given === start + name || claims.get(given) === 1;
    if (!isEntitled || !given || given.length > MAX_LENGTH) {
      const stem = given.slice(0, MAX_LENGTH - 8);
      for (let salt = ""; claims.has(given); salt += "+") given = `${stem}_${fingerprint(name + salt)}`;
      claims.set(given, 1);
    }
    legal.set(name, given);
  }
  return legal;
}
