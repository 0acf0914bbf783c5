import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Validation } from '../../client';
import { Badge, Table } from './parts';

const FIRST_NODES = 50;

export function Machines({ validation: { instanceGroups, nodes } }: { validation: Validation }): VNode {
  const [showsAll, showAll] = useState(false);
  const unreadyFirst = nodes.toSorted((a, b) => Number(a.ready) - Number(b.ready));
  return (
    <>
      <h2>Groups</h2>
      <Table
        name="Groups"
        rows={instanceGroups}
        keyOf={({ name }) => name}
        columns={{
          Name: ({ name }) => name,
          Role: ({ role }) => role,
          'Machine type': ({ machineType }) => machineType.replaceAll(',', ', '),
          Size: ({ min, max }) => <span class="unbroken">{min === max ? min : `${min} to ${max}`}</span>,
          'Ready nodes': ({ name }) => nodes.filter(({ group, ready }) => group === name && ready).length,
          Subnets: ({ subnets }) => subnets.join(', '),
        }}
        empty="No groups yet."
      />
      <h2>Nodes</h2>
      <Table
        name="Nodes"
        rows={showsAll ? unreadyFirst : unreadyFirst.slice(0, FIRST_NODES)}
        keyOf={({ name }) => name}
        columns={{
          Name: ({ name }) => name,
          Status: ({ ready }) => <Badge word={ready ? 'ready' : 'not ready'} />,
          Version: ({ version }) => version ?? <span class="quiet">unknown</span>,
          Role: ({ role }) => role,
          Group: ({ group }) => group,
        }}
        empty="No member has reported any nodes."
      />
      {nodes.length > FIRST_NODES && (
        <button type="button" onClick={() => showAll(!showsAll)}>
          {showsAll ? `Show the first ${FIRST_NODES}` : `Show all ${nodes.length} nodes`}
        </button>
      )}
    </>
  );
}
