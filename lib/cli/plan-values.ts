// A spec's values as a plan's text shows them. That text ends up in logs and reviews, so it leaves out what may be secret.

const MAX_LENGTH = 240;
/** The bodies of files and scripts. */
const BODY = /^spec\.(?:controlPlane|workers)\b.*\.(?:content|userData)$/;
/** Where users choose the keys themselves. */
const FREE_FORM = /\.(?:chart\.values|extraArgs)\b(.*)/s;
const SECRET_NAME = /secret|passw|passphrase|pwd|token|key|credential|auth|cert|private|licen[sc]e|dsn|webhook/i;
const URL_WITH_SECRET = /:\/\/[^/\s]*@|:\/\/\S*\?/;

function isHidden(path: string, value: string | number): boolean {
  if (BODY.test(path)) return true;
  const text = String(value);
  const ownKeys = FREE_FORM.exec(path)?.[1];
  return URL_WITH_SECRET.test(text) || (ownKeys !== undefined && (SECRET_NAME.test(ownKeys) || text.includes('\n')));
}

const isEmpty = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && Object.keys(value).length === 0;

function render(path: string, value: unknown): string {
  if (Array.isArray(value)) return `[${value.map((each) => render(path, each)).join(', ')}]`;
  if (typeof value === 'string' || typeof value === 'number') {
    if (isHidden(path, value)) return '(hidden)';
    return JSON.stringify(value).replace(/^("upload:\/\/\w{12})\w+"$/, '$1..."');
  }
  if (typeof value !== 'object' || value === null) return String(value);
  // In a list of variables, `name` says what `value` is.
  const pathOf = (key: string): string =>
    key === 'value' && 'name' in value ? `${path}.${value.name}` : `${path}.${key}`;
  const entries = Object.entries(value).filter(([, each]) => !isEmpty(each));
  return `{${entries.map(([key, each]) => `${key}: ${render(pathOf(key), each)}`).join(', ')}}`;
}

export function shownValue(path: string, value: unknown): string {
  if (value === null) return '(none)';
  const text = render(path, value);
  return text.length > MAX_LENGTH ? `${text.slice(0, MAX_LENGTH)}... (cut; --json has it all)` : text;
}
