import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { Operation as OperationView } from '../../client';
import { withoutDiagnose } from '../../hints';
import { read, useLive } from './api';
import { capitalized, clusterLink } from './format';
import { Ago, Badge, Command, Facts, Heading, Loaded, Problem, Prose, SiteContext, Took } from './parts';
import { Timeline } from './timeline';

function Executions({ executions }: Pick<OperationView, 'executions'>): VNode {
  if (useContext(SiteContext)?.local) return <span class="quiet">no console</span>;
  const links = executions.filter(({ consoleUrl }) => consoleUrl.startsWith('https://'));
  return (
    <>
      {links.map(({ arn, consoleUrl }, index) => (
        <a key={arn} class="outside" href={consoleUrl} target="_blank" rel="noreferrer" title={arn}>
          {links.length > 1 ? `Execution ${index + 1}` : 'AWS console'}
        </a>
      ))}
    </>
  );
}

function Details({ operation }: { operation: OperationView }): VNode {
  const { id, cluster, kind, status, startedAt, endedAt, steps, tasks = [], notes, error, executions } = operation;
  // The timeline is on the operation's clock, which a time scale makes faster.
  const clock = useContext(SiteContext)?.modelled ? ' (wall clock)' : '';
  const waits = steps.filter((step) => step.status === 'running' && step.waitingFor);
  const outcome =
    status === 'running' ? 'failed, and is being rolled back' : status === 'failed' ? 'failed' : 'was cancelled';
  return (
    <>
      <Facts
        facts={{
          Started: <Ago time={startedAt} />,
          [(endedAt ? 'Took' : 'Running for') + clock]: <Took from={startedAt} until={endedAt} />,
          'Tasks done': `${tasks.filter((task) => task.status === 'succeeded').length} of ${tasks.length}${endedAt ? '' : ' begun'}`,
          History: <Executions executions={executions} />,
        }}
      />
      {operation.reason && (
        <p class="notice">
          <strong>Why Slipway started it:</strong> <Prose cluster={cluster} text={operation.reason} />
        </p>
      )}
      {error && (
        <Problem title={`The ${kind} ${outcome}`} cause={{ ...error, hint: withoutDiagnose(error.hint) }}>
          <p class="quiet">
            For the evidence: <Command words={`diagnose ${cluster} --operation ${id}`} />
          </p>
        </Problem>
      )}
      {waits.length > 0 && (
        <section class="notice busy" aria-label="Waiting for">
          <strong>Waiting for</strong>
          <ul>
            {waits.map(({ name, waitingFor }) => (
              <li key={name}>
                <span class="quiet">{name}</span> {waitingFor}
              </li>
            ))}
          </ul>
        </section>
      )}
      <Timeline tasks={tasks} />
      {notes.length > 0 && (
        <section class="notice" aria-label="Notes">
          <strong>Notes</strong>
          <ul>
            {notes.map((note) => (
              <li key={note}>
                <Prose cluster={cluster} text={note} />
              </li>
            ))}
          </ul>
        </section>
      )}
      <p class="quiet">
        Operation <code>{id}</code>, asked for by <code>{operation.requestedBy.arn}</code>
      </p>
    </>
  );
}

export function Operation({ name, id }: { name: string; id: string }): VNode {
  const live = useLive(
    (left) => read('getOperation', left, { name, id }),
    ({ status }) => (status === 'running' ? 1.5 : undefined),
  );
  const title = live.value ? `${capitalized(live.value.kind)} ${name}` : 'Operation';
  return (
    <>
      <Heading
        title={title}
        trail={[
          ['Clusters', '#/'],
          [name, clusterLink(name)],
        ]}
      >
        <span role="status">{live.value && <Badge word={live.value.status} />}</span>
      </Heading>
      <Loaded live={live} what="the operation">
        {(operation) => <Details operation={operation} />}
      </Loaded>
    </>
  );
}
