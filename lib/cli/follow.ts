import { Option } from 'commander';
import type { Operation } from '../client';
import { Failure, messageOf } from '../failure';
import { completeHint } from '../hints';
import { EXIT } from './errors';
import { placeOf } from './place';
import { Progress } from './progress';
import type { Session } from './session';
import { elapsed } from './text';

export interface Waiting {
  wait: boolean;
}

export const noWaitOption = (): Option => new Option('--no-wait', 'start the operation and return at once');

const titleOf = (operation: Operation): string => `The ${operation.kind} of ${operation.cluster}`;

/** Shows an operation until it ends, prints it, and sets the exit status. */
export async function follow(session: Session, started: Operation, { wait }: Waiting): Promise<void> {
  const { output } = session;
  const resume = `Follow it with \`${session.commandLine(`operations ${started.cluster} --follow`)}\`.`;
  if (!wait) return output.result(started, `${titleOf(started)} has started as operation ${started.id}. ${resume}`);

  await session.labelModelled();
  output.say(`${titleOf(started)} is operation ${started.id}.`);
  const progress = new Progress(process.stderr);
  let latest = started;
  const interrupt = (): void => {
    const cancel = session.commandLine(`cancel ${started.cluster}`);
    output.say(`\n${titleOf(started)} is still running. ${resume} Stop it with \`${cancel}\`.`);
    output.result(latest);
    process.stdout.write('', () => process.exit(EXIT.interrupted));
  };
  process.once('SIGINT', interrupt);
  const ticker = progress.live ? setInterval(() => progress.show(latest), 1000) : undefined;
  try {
    const client = await session.client();
    latest = await client.follow(started, (operation) => {
      latest = operation;
      progress.show(operation);
    });
  } catch (cause) {
    const message = `Lost sight of operation ${started.id}, which may still be running: ${messageOf(cause)}`;
    throw new Failure('LostOperation', message, resume, { cause });
  } finally {
    clearInterval(ticker);
    process.off('SIGINT', interrupt);
  }
  progress.show(latest);
  const time = elapsed(latest.startedAt, latest.endedAt);
  if (latest.status === 'succeeded') return output.result(latest, `${titleOf(latest)} succeeded in ${time}.`);
  output.say(failureText(latest, time, session));
  output.result(latest);
  session.exitStatus = EXIT.failed;
}

function failureText(operation: Operation, time: string, session: Session): string {
  const { status, error, executions } = operation;
  const outcome = `${titleOf(operation)} ${status === 'failed' ? 'failed' : 'was cancelled'} after ${time}`;
  const history = session.target === 'aws' && executions.at(-1)?.consoleUrl;
  const hint = error?.hint && completeHint(error.hint, placeOf(session, operation.cluster));
  return [error ? `${outcome}: ${error.message}` : `${outcome}.`, hint, history && `History: ${history}`]
    .filter(Boolean)
    .join('\n');
}
