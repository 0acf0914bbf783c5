import type { Command, Option } from 'commander';
import { list, repeated } from './options';
import type { Output } from './output';

function takesOneValue({ required, optional, variadic, parseArg }: Option): boolean {
  return (required || optional) && !variadic && parseArg !== list && parseArg !== repeated;
}

/** The parser keeps an option's last value and drops the others in silence. This says so, for every command. */
export function warnOfRepeats(command: Command, output: Output): void {
  for (const option of command.options.filter(takesOneValue)) {
    let earlier: string | undefined;
    command.on(`option:${option.name()}`, (value: string | null) => {
      if (earlier !== undefined && earlier !== value) {
        const flags = [option.short, option.long].filter(Boolean).join(', ');
        output.say(`Warning: ${earlier} is ignored, because ${flags} is given again and takes only its last value.`);
      }
      earlier = value ?? undefined;
    });
  }
  for (const each of command.commands) warnOfRepeats(each, output);
}
