import type { VNode } from 'preact';
import type { RolloutSummary, Rollout as RolloutView } from '../../client';
import { tallyWords, targetWords } from '../../client/rollouts';
import { read, useLive } from './api';
import { clusterLink, operationLink } from './format';
import { Ago, Badge, Facts, Heading, Loaded, Problem, Prose, Table } from './parts';

const waveWords = ({ wave, waves, soakUntil }: RolloutSummary): string =>
  `${wave} of ${waves.length}${soakUntil ? `, soaking until ${new Date(soakUntil).toLocaleString()}` : ''}`;

/** Nothing where there are none, or the stack is of a release that has none. */
export function Rollouts(): VNode | null {
  const live = useLive(
    (left) => read('listRollouts', left),
    ({ items }) => (items.some(({ status }) => status === 'running') ? 5 : 20),
  );
  if (!live.value?.items.length) return null;
  return (
    <>
      <h2>Rollouts</h2>
      <Table
        name="Rollouts"
        rows={live.value.items}
        keyOf={({ id }) => id}
        columns={{
          To: (rollout) => <a href={`#/rollouts/${rollout.id}`}>{targetWords(rollout)}</a>,
          Status: ({ status }) => <Badge word={status} />,
          Wave: waveWords,
          Started: ({ startedAt }) => <Ago time={startedAt} />,
        }}
        empty=""
      />
    </>
  );
}

function Details({ rollout }: { rollout: RolloutView }): VNode {
  const { status, clusters, error, startedAt, waves } = rollout;
  const over = clusters.filter((each) => each.status !== 'waiting' && each.status !== 'running').length;
  return (
    <>
      {error && <Problem title={`The rollout ${status === 'halted' ? 'halted' : 'was cancelled'}`} cause={error} />}
      <Facts
        facts={{
          To: targetWords(rollout),
          Status: <Badge word={status} />,
          Wave: waveWords(rollout),
          Started: <Ago time={startedAt} />,
        }}
      />
      <p class="quiet">
        <progress value={over} max={clusters.length} aria-label="Clusters that have had their turn" />{' '}
        {tallyWords(clusters)}
      </p>
      <Table
        name="Clusters of the rollout"
        rows={clusters}
        keyOf={({ name }) => name}
        wide="Detail"
        columns={{
          Name: ({ name }) => <a href={clusterLink(name)}>{name}</a>,
          Wave: ({ wave }) => `${wave}: ${waves[wave - 1]}`,
          Status: (each) => <Badge word={each.status} />,
          Detail: ({ name, detail = '', operation }) => (
            <>
              <Prose cluster={name} text={detail} />{' '}
              {operation && <a href={operationLink(name, operation)}>See the operation</a>}
            </>
          ),
        }}
        empty=""
      />
    </>
  );
}

export function Rollout({ id }: { id: string }): VNode {
  const live = useLive(
    (left) => read('getRollout', left, { id }),
    ({ status, clusters }) => ([status, ...clusters.map((each) => each.status)].includes('running') ? 3 : undefined),
  );
  return (
    <>
      <Heading title={`Rollout ${id}`} trail={[['Clusters', '#/']]} />
      <Loaded live={live} what="the rollout">
        {(rollout) => <Details rollout={rollout} />}
      </Loaded>
    </>
  );
}
