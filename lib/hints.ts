// Messages name commands between backquotes. Their authors often know neither the cluster's name nor which stack the
// reader uses, and a running cluster's agent cannot be reworded. So commands are completed on their way to the reader.

/** Where a command is to act. */
export interface Place {
  cluster?: string;
  /** What selects the stack, such as ` --local`. */
  flags?: string;
}

const TAKES_NAME =
  /^(backups?|cancel|defrag|delete|diagnose|drill|get|kubeconfig|operations|restore|roll|rotate|shell|start|stop|validate)$/;
/** These ask no stack. */
const TAKES_NO_STACK = /^(-.*|check|completion|import|init|local)$/;
const FILE = '-f FILE';
/** The options without which a command is refused. Words in capitals are for the reader to fill in. */
const REQUIRED = new Map([
  ['apply', [FILE]],
  ['check', [FILE]],
  ['create', [FILE]],
  ['export', [FILE, '--out FOLDER']],
  ['iam-policy', [FILE, '--role control-plane']],
  ['plan', [FILE]],
  ['restore', ['--backup ID']],
]);
/** Options that a sentence may name without their value. */
const VALUES = new Map([
  ['--allowed-buckets', 'ARN'],
  ['--allowed-zones', 'IDS'],
  ['--allowed-secrets', 'ARN'],
  ['--allowed-statement-boundaries', 'ARN'],
  ['--at', 'TIME'],
  ['--from-backup', 'ID'],
]);

function completeOne(command: string, { cluster = 'NAME', flags = '' }: Place): string {
  const [program, verb, ...rest] = command.split(' ');
  if (program !== 'slipway' || verb === undefined) return command;
  const words = rest.map((word) => (word === 'NAME' ? cluster : word));
  if (TAKES_NAME.test(verb) && (words[0] ?? '-').startsWith('-')) words.unshift(cluster);
  if (verb === 'shell' && words.length === 1) words.push('NODE');
  const value = VALUES.get(words.at(-1) ?? '');
  if (value) words.push(value);
  const required = verb === 'restore' && words.includes('--at') ? [] : (REQUIRED.get(verb) ?? []);
  words.push(...required.filter((option) => !words.includes(option.replace(/ .*/, ''))));
  const line = [program, verb, ...words].join(' ');
  return TAKES_NO_STACK.test(verb) || line.endsWith(flags) ? line : line + flags;
}

/** A command, or a pipe of them, with all that it needs. One that is complete stays as it is. */
export function completeCommand(command: string, place: Place): string {
  return command
    .split(' | ')
    .map((part) => completeOne(part, place))
    .join(' | ');
}

/** The text, with each of its commands completed. */
export function withCommands(text: string, place: Place): string {
  return text.replace(/`(slipway [^`]+)`/g, (_, command: string) => `\`${completeCommand(command, place)}\``);
}

const sentencesOf = (text: string): string[] => text.split(/(?<=\.) (?=[A-Z`])/);
const isAboutDiagnose = (sentence: string): boolean => /^(Run )?`slipway diagnose\b/.test(sentence);

/** Both a machine and the stage that waited for it may point to `diagnose`. The hint says so once, at the last place. */
export function completeHint(hint: string, place: Place): string {
  const sentences = sentencesOf(withCommands(hint, place));
  const last = sentences.findLastIndex(isAboutDiagnose);
  return sentences.filter((sentence, index) => index === last || !isAboutDiagnose(sentence)).join(' ');
}

/** For a hint that is shown beside the next command. */
export function withoutDiagnose(hint: string): string {
  return sentencesOf(hint)
    .filter((sentence) => !isAboutDiagnose(sentence))
    .join(' ');
}
