/** Whether the whole value matches a pattern in which `*` stands for any text. */
export function like(glob: string, value: string): boolean {
  if (!glob.includes('*')) return glob === value;
  return new RegExp(`^${glob.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`, 's').test(value);
}
