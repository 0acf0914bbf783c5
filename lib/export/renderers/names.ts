/** What follows the kind in a resource's key. */
export function restOfKey(key: string): string {
  return key.split('/').slice(1).join('/');
}

/** A name in Terraform's usual spelling. */
export function identifier(...words: (string | undefined)[]): string {
  const name = words
    .join(' ')
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .filter(Boolean)
    .join('_');
  return name.replace(/^(?=\d)/, '_') || 'this';
}

/** Gives each name once for a type. Names that differ only in punctuation, such as a-b/c and a/b-c, get a number. */
export function nameGiver(): (type: string, wanted: string) => string {
  const taken = new Set<string>();
  return (type, wanted) => {
    let name = wanted;
    for (let number = 2; taken.has(`${type}.${name}`); number++) name = `${wanted}_${number}`;
    taken.add(`${type}.${name}`);
    return name;
  };
}
