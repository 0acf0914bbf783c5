import { type Command, Option } from 'commander';
import { counted } from '../../counted';
import { messageOf } from '../../failure';
import { BadInput } from '../errors';
import { nameOfInput, readInput } from '../files';
import { type LocalState, modelledNote, type UpOptions } from '../local-cloud';
import { number } from '../options';
import type { Session } from '../session';
import { table } from '../text';

const MAX_JSON_BYTES = 1024 * 1024;

export function localCommands(program: Command, session: Session): void {
  const local = program.command('local').description('run the same stack in an emulated AWS on this machine');
  const show = (state: LocalState): void => {
    const facts = table([
      ['API', state.apiUrl],
      ['AWS endpoint', state.awsEndpoint],
      ['Region', state.region],
      ['Machines', state.machines],
      ...(state.mirror ? [['Mirror for guests', state.mirror]] : []),
      ['Call log', state.callLog],
    ]);
    const note = modelledNote(state);
    if (note) session.output.say(note);
    session.output.result(state, `${facts}\n\nUse it with --local, or with SLIPWAY_TARGET=local.`);
  };

  local
    .command('up')
    .description('start it in the background, after installing what it lacks')
    .addOption(
      new Option('--machines <kind>', 'real Kubernetes processes, a model, or QEMU guests').choices([
        'process',
        'modelled',
        'vm',
      ]),
    )
    .addOption(new Option('--latency <model>', "aws: modelled durations like AWS's").choices(['none', 'aws']))
    .option('--time-scale <n>', 'run waits and modelled durations this many times faster', number)
    .option('--seed <n>', 'chooses the modelled durations', number)
    .option('--quotas <file>', "the account's quotas, as JSON")
    .option('--lambda-concurrency <n>', 'how many functions may run at once', number)
    .action(async (options: UpOptions & { quotas?: string }) => {
      const quotas = options.quotas === undefined ? undefined : await readJson(options.quotas);
      const progress = (line: string): void => session.output.say(line);
      show(await (await session.local()).localUp({ ...options, region: session.region, quotas, progress }));
    });

  local
    .command('status')
    .description('show the one that is running')
    .action(async () => show((await session.local()).requireLocalState()));

  local
    .command('faults')
    .description('replace the active faults with a JSON array; [] clears them')
    .argument('<file>')
    .action(async (file: string) => {
      const faults = await readJson(file);
      if (!Array.isArray(faults)) throw new BadInput('InvalidFaults', `${nameOfInput(file)} is not a JSON array.`);
      await (await session.local()).localFaults(faults);
      session.output.result(faults, `Active now: ${counted(faults.length, 'fault')}.`);
    });

  local
    .command('down')
    .description('end it, with all its clusters')
    .action(async () => {
      const stopped = await (await session.local()).localDown();
      session.output.result({ stopped }, stopped ? 'The local cloud has ended.' : 'No local cloud was running.');
    });
}

async function readJson(path: string): Promise<unknown> {
  const bytes = await readInput(path, MAX_JSON_BYTES);
  try {
    return JSON.parse((await import('../../spec/text')).cleanText(bytes));
  } catch (error) {
    throw new BadInput('InvalidJson', `${nameOfInput(path)} is not JSON: ${messageOf(error)}`);
  }
}
