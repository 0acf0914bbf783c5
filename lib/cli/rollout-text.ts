// A rollout, for the terminal.
import type { Rollout, RolloutOptions, RolloutPreview } from '../client';
import { passedOver, tallyWords, targetWords } from '../client/rollouts';
import { Failure, messageOf } from '../failure';
import { EXIT } from './errors';
import type { Session } from './session';
import { oneLine, table } from './text';

const EXPECTED: Record<string, string> = {
  waiting: 'update',
  current: 'nothing, it is current',
  failed: 'REFUSED',
  invalid: 'HALT, unless it is valid by then',
};

export function previewText(asked: RolloutOptions, { clusters, soak, maxParallel }: RolloutPreview): string {
  const rows = clusters.map(({ wave, name, status, detail = '' }) => [
    wave,
    name,
    EXPECTED[status] ?? `pass over, it is ${status}`,
    detail,
  ]);
  const waves = asked.waves.map((selector, index) => `${index + 1}: ${selector}`).join('; ');
  return [
    `To ${targetWords(asked)}, ${maxParallel} at a time, with a soak of ${soak} between the waves (${waves}).`,
    table([['WAVE', 'NAME', 'ACTION', 'DETAIL'], ...rows]),
  ].join('\n\n');
}

function rolloutText(rollout: Rollout): string {
  const { id, status, wave, waves, soakUntil, clusters, error, kubernetesVersion } = rollout;
  const rows = clusters.map((each) => [each.wave, each.name, each.status, each.operation ?? '-', each.detail ?? '']);
  const passed = passedOver(clusters).map(({ name, status }) => `${name} (${status})`);
  const where = `wave ${wave} of ${waves.length}${soakUntil ? `, soaking until ${soakUntil}` : ''}`;
  return [
    table([['WAVE', 'NAME', 'STATUS', 'OPERATION', 'DETAIL'], ...rows]),
    [
      `The rollout ${id} to ${targetWords(rollout)}: ${status}, in ${where}. ${tallyWords(clusters)}.`,
      passed.length > 0 && `Passed over, and not updated: ${passed.join(', ')}. The same command takes them later.`,
      kubernetesVersion &&
        clusters.some((each) => each.status === 'succeeded') &&
        "Raise kubernetesVersion in the upgraded clusters' spec files too: an apply of an older one is refused.",
      error?.message,
      error?.hint,
    ]
      .filter(Boolean)
      .join('\n'),
  ].join('\n\n');
}

export function showRollout({ output }: Session, rollout: Rollout): void {
  output.result(rollout, rolloutText(rollout));
}

/** Tells of each change until the rollout ends, prints it, and sets the exit status. */
export async function followRollout(session: Session, started: Rollout): Promise<void> {
  const { output } = session;
  const resume = `Follow it with \`${session.commandLine(`rollout status ${started.id} --follow`)}\`.`;
  output.say(`The rollout is ${started.id}. It goes on if this command ends. ${resume}`);
  const said = new Set<string>();
  const tell = ({ clusters, wave, soakUntil }: Rollout): void => {
    const news = clusters
      .filter(({ status }) => status !== 'waiting')
      .map(({ wave, name, status }) => `Wave ${wave}: ${name}: ${status}`);
    for (const line of [...news, ...(soakUntil ? [`Wave ${wave} soaks until ${soakUntil}`] : [])]) {
      if (!said.has(line)) output.say(oneLine(line));
      said.add(line);
    }
  };
  const ended = await (await session.client()).followRollout(started, tell).catch((cause: unknown) => {
    const message = `Lost sight of the rollout ${started.id}, which may still be running: ${messageOf(cause)}`;
    throw new Failure('LostOperation', message, resume, { cause });
  });
  showRollout(session, ended);
  if (ended.status === 'succeeded') return;
  if (output.json && ended.error) output.say(`${ended.error.message}\n${ended.error.hint}`);
  session.exitStatus = EXIT.failed;
}
