import { type Command, InvalidArgumentError, Option } from 'commander';
import { isDuration } from '../spec/values/durations';
import { restoreTime } from '../spec/values/times';

export interface SpecSource {
  file: string;
  overlay?: string[];
  name?: string;
}

/** Gives a command the options of `SpecSource`. */
export const takingSpec = (command: Command): Command =>
  command
    .requiredOption('-f, --file <file>', 'the spec, in YAML or JSON; - reads standard input')
    .option('--overlay <file>', 'merge this over the spec; may be given again', repeated)
    .option('--name <name>', 'instead of metadata.name');

export const updateImageOption = (): Option => new Option('--update-image', "move to each image's newest release");

export const forceOption = (): Option =>
  new Option(
    '--force',
    'replace a machine even if a disruption budget holds its pods, let a component start slowly, and upgrade though a removed API is in use',
  );

export function duration(text: string): string {
  if (!isDuration(text)) throw new InvalidArgumentError('Give a duration such as 90s, 10m, 8h or 7d.');
  return text;
}

export function number(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError('Give a number.');
  return Number(text);
}

/** Takes commas, and the option given again. */
export function list(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').filter(Boolean)];
}

/** Takes the option given again, and keeps its commas. */
export function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function atOption(description: string): Option {
  return new Option('--at <time>', `${description}: a time such as 2027-01-31T14:05:00Z, or \`latest\``).argParser(
    (text) => {
      const { data, error } = restoreTime.safeParse(text);
      if (data) return data;
      throw new InvalidArgumentError(`It ${error?.issues[0]?.message}.`);
    },
  );
}
