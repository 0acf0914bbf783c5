import { Command } from 'commander';
import { description, version } from '../../../package.json';
import { DEFAULT_STACK_NAME } from '../../deploy/settings';
import { report } from '../errors';
import type { LocalCloud } from '../local-cloud';
import { Output } from '../output';
import { namedCluster, placeOf } from '../place';
import { warnOfRepeats } from '../repeated-options';
import { Session } from '../session';
import { inert } from '../text';
import { accessCommands } from './access';
import { applyCommands } from './apply';
import { backupCommands } from './backups';
import { checkCommand } from './check';
import { clusterCommands } from './clusters';
import { completionCommands } from './completion';
import { deployCommands } from './deploy';
import { diagnoseCommand } from './diagnose';
import { doctorCommand } from './doctor';
import { exportCommands } from './export';
import { fleetCommands } from './fleet';
import { importCommand } from './import';
import { initCommand } from './init';
import { localCommands } from './local';
import { operationCommands } from './operations';
import { planCommands } from './plan';
import { rolloutCommands } from './rollout';
import { rotateCommand } from './rotate';
import { shellCommand } from './shell';
import { sleepCommands } from './sleep';
import { uiCommand } from './ui';
import { validateCommand } from './validate';

// Every run loads these files, so each imports what is heavy only inside its action.
const GROUPS: Record<string, ((program: Command, session: Session) => void)[]> = {
  'Specs:': [initCommand, importCommand, checkCommand, planCommands, exportCommands],
  'Clusters:': [applyCommands, clusterCommands, validateCommand, operationCommands, sleepCommands, rolloutCommands],
  'Debugging:': [uiCommand, diagnoseCommand],
  'Access:': [accessCommands, shellCommand, rotateCommand],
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
  const { program, session } = buildProgram(output, local);
  try {
    await program.parseAsync(args, { from: 'user' });
    return session.exitStatus;
  } catch (error) {
    return report(error, output, placeOf(session, namedCluster(program)));
  }
}
