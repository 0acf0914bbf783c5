import type { Command } from 'commander';
import type { Place } from '../hints';
import type { Session } from './session';

/** Where this run acts, so that the commands in its messages act there too. */
export function placeOf(session: Session, cluster?: string): Required<Pick<Place, 'flags'>> & Place {
  return { cluster, flags: session.commandLine('').slice('slipway'.length) };
}

/** The cluster that a parsed command line names, if its command takes a name. */
export function namedCluster(program: Command): string | undefined {
  const command = program.commands.find((each) => each.name() === program.args[0]);
  return command?.registeredArguments[0]?.name() === 'name' ? command.processedArgs[0] : undefined;
}
