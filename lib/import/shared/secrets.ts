// A format's own secret fields are never read. These rules find secrets in the text that is: scripts, files and tags.

const NAME =
  '(?:passw(?:or)?d|passphrase|secret|token|cred(?:ential)?s|(?:api|secret|access|private|license|auth)[_-]?key)';
/** Not a variable, a command's output, a path or another option. */
const LITERAL = `["']?[^\\s"'$\`/<{(-][^\\s"']{2,}`;

const SECRETS = [
  /(?:AKIA|ASIA)[A-Z0-9]{16}/,
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY/,
  /\b(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-)[\w-]{16}/,
  /\beyJ[\w-]{10,2000}\.eyJ/,
  /:\/\/[^\s/:@]{1,200}:[^\s/@$]{1,200}@/,
  /"auths?"\s{0,9}:/,
  /\b(?:Bearer|Basic) [\w+/=.-]{12}/,
  /\bchpasswd\b/,
  new RegExp(`${NAME}["']?[ \\t]{0,9}[=:][ \\t]{0,9}${LITERAL}`, 'i'),
  new RegExp(`(?:--[\\w-]{0,30}${NAME}|aws_secret_access_key)[ \\t]{1,9}${LITERAL}`, 'i'),
  new RegExp(`(?:\\blogin\\b[^\\n]{0,200} -p|\\bsshpass -p)[ \\t]{0,9}${LITERAL}`),
  /\bcurl\b[^\n]{0,200} (?:-u|--user) ["']?[^\s:]{1,99}:[^\s$]/,
];

const SECRET_NAME = new RegExp(`${NAME}$`, 'i');

export const isSecretName = (key: string): boolean => SECRET_NAME.test(key);

/** An ARN names a secret, as in `…:secret:name`, and holds none. */
export function holdsSecret(text: string): boolean {
  const rest = text.replace(/\barn:aws[\w:/+=,.@*-]{1,2048}/g, '/');
  return SECRETS.some((pattern) => pattern.test(rest));
}
