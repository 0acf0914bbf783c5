import { Command } from 'commander';
import { description, version } from '../../package.json';
import { DEFAULT_STACK_NAME } from '../deploy/settings';
import { accessCommands } from './commands/access';
import { applyCommands } from './commands/apply';
import { backupCommands } from './commands/backups';
import { checkCommand } from './commands/check';
import { clusterCommands } from './commands/clusters';
import { completionCommands } from './commands/completion';
import { deployCommands } from './commands/deploy';
import { diagnoseCommand } from './commands/diagnose';
import { doctorCommand } from './commands/doctor';
import { exportCommands } from './commands/export';
import { fleetCommands } from './commands/fleet';
import { importCommand } from './commands/import';
import { initCommand } from './commands/init';
import { localCommands } from './commands/local';
import { operationCommands } from './commands/operations';
import { planCommands } from './commands/plan';
import { shellCommand } from './commands/shell';
import { uiCommand } from './commands/ui';
import { validateCommand } from './commands/validate';
import { report } from './errors';
import type { LocalCloud } from './local-cloud';
import { Output } from './output';
import { warnOfRepeats } from './repeated-options';
import { Session } from './session';
import { inert } from './text';

// Every run loads these files, so each imports what is heavy only inside its action.
const GROUPS: Record<string, ((program: Command, session: Session) => void)[]> = {
  'Specs:': [initCommand, importCommand, checkCommand, planCommands, exportCommands],
  'Clusters:': [applyCommands, clusterCommands, validateCommand, operationCommands],
  'Debugging:': [uiCommand, diagnoseCommand],
  'Access:': [accessCommands, shellCommand],
  'Backups:': [backupCommands],
  'The stack:': [deployCommands, fleetCommands, localCommands],
  'This machine:': [doctorCommand, completionCommands],
};

export function buildProgram(output: Output, local: () => Promise<LocalCloud>): { program: Command; session: Session } {
  const program = new Command('slipway')
    .description(description)
    .option('--json', 'print one JSON value on standard output')
    .option('--local', 'act on the local cloud, as SLIPWAY_TARGET=local does')
    .option('--stack <name>', `the stack (default: $SLIPWAY_STACK, or ${DEFAULT_STACK_NAME})`)
    .option('--region <region>', "the stack's region (default: your AWS settings')")
    .version(output.json ? JSON.stringify({ version }) : version)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(inert(text)) })
    .exitOverride();
  const session = new Session(program, output, local);
  for (const [heading, definitions] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const define of definitions) define(program, session);
  }
  warnOfRepeats(program, output);
  return { program: program.helpCommand(true), session };
}

/** Gives the exit status. */
export async function runCli(args: string[], local: () => Promise<LocalCloud>): Promise<number> {
  // Read ahead of the parser, whose own errors must come as JSON too.
  const options = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const output = new Output(options.includes('--json'));
  try {
    const { program, session } = buildProgram(output, local);
    await program.parseAsync(args, { from: 'user' });
    return session.exitStatus;
  } catch (error) {
    return report(error, output);
  }
}
