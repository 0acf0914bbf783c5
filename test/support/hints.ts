import type { Command } from 'commander';
import { buildProgram } from '../../lib/cli/commands/program';
import { Output } from '../../lib/cli/output';

export const commandsIn = (text: string): string[] => [...text.matchAll(/`(slipway [^`]+)`/g)].map(([, line]) => line);

function disarm(command: Command) {
  command.configureOutput({ writeOut: () => {}, writeErr: () => {} });
  if (command.commands.length === 0) command.action(() => {});
  command.commands.forEach(disarm);
}

/** What the CLI's parser says against a command line or a pipe of them, if anything. It runs nothing. */
export function usageErrorOf(line: string): string | undefined {
  for (const part of line.split(' | ')) {
    const { program } = buildProgram(new Output(false), () => Promise.reject(new Error('Nothing is run.')));
    disarm(program);
    try {
      program.parse(part.split(' ').slice(1), { from: 'user' });
    } catch (error) {
      if (error.exitCode !== 0) return `${line}: ${error.message}`;
    }
  }
  return undefined;
}
