import { once } from 'node:events';
import { type Command, InvalidArgumentError } from 'commander';
import { BadInput } from '../errors';
import { modelledNote } from '../local-cloud';
import { placeOf } from '../place';
import type { Session } from '../session';

function portNumber(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Give a port from 0 to 65535.');
  return Number(text);
}

export function uiCommand(program: Command, session: Session): void {
  program
    .command('ui')
    .description('serve a read-only page of the fleet and its operations on loopback, until interrupted')
    .option('--port <port>', 'the port (default: a free one)', portNumber)
    .action(async ({ port }: { port?: number }) => {
      const [{ startUi }, client] = await Promise.all([import('../../ui/server'), session.client()]);
      const local = session.target === 'local';
      const modelled = local ? modelledNote((await session.local()).requireLocalState()) : undefined;
      const { flags } = placeOf(session);
      const ui = await startUi(client, { local, modelled, flags }, port).catch((error: NodeJS.ErrnoException) => {
        if (error.syscall !== 'listen') throw error;
        throw new BadInput(
          'PortUnavailable',
          `Cannot listen on port ${port}: ${error.code}.`,
          'Give another --port, or none.',
        );
      });
      const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
      session.output.result({ url: ui.url }, ui.url);
      session.output.say(
        'Open that address in a browser. It reads with your credentials, so keep it to yourself. Ctrl-C ends it.',
      );
      await stopped;
      ui.stop();
    });
}
