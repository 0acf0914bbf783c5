import type { VNode } from 'preact';
import { read, useLive } from './api';
import { capitalized, operationLink } from './format';
import { Ago, Badge, Command, Loaded, Prose, Table, Took } from './parts';

/** What the sweep starts is recorded as asked for by its execution. */
const requesterOf = (arn: string): string | undefined =>
  arn.includes(':states:') ? 'Slipway' : arn.split(/[:/]/).at(-1);

export function Operations({ name, running }: { name: string; running?: string }): VNode {
  const live = useLive(
    (left) => read('listOperations', left, { name }),
    () => 7,
    running,
  );
  return (
    <Loaded live={live} what="the operations">
      {({ items, nextToken }) => (
        <>
          <Table
            name="Operations"
            rows={items}
            keyOf={({ id }) => id}
            wide="Detail"
            columns={{
              Kind: ({ id, kind }) => (
                <a class="name unbroken" href={operationLink(name, id)}>
                  {capitalized(kind)}
                </a>
              ),
              Status: ({ status }) => <Badge word={status} />,
              Started: ({ startedAt }) => <Ago time={startedAt} />,
              Took: ({ startedAt, endedAt }) => <Took from={startedAt} until={endedAt} />,
              By: ({ requestedBy: { arn } }) => (
                <span class="clipped" title={arn}>
                  {requesterOf(arn)}
                </span>
              ),
              Detail: ({ reason, error }) => (
                <>
                  {reason && <Prose cluster={name} text={reason} />}
                  {error && <span class="bad line">{error.code}</span>}
                </>
              ),
            }}
            empty="No operations are recorded."
          />
          {nextToken && (
            <p class="quiet">
              These are the newest. <Command words={`operations ${name}`} /> lists all.
            </p>
          )}
        </>
      )}
    </Loaded>
  );
}
