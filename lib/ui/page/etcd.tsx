import type { VNode } from 'preact';
import type { EtcdSpace } from '../../client/health';
import { inMiB, isNearlyFull, percentOfQuota } from '../../protocol/etcd-space';
import { Badge, Table } from './parts';

function Share(space: { sizeBytes: number; quotaBytes: number }): VNode {
  const percent = percentOfQuota(space);
  const isTight = isNearlyFull(space);
  return (
    <span class={`share ${isTight ? 'warn' : ''}`}>
      <span class="gauge" aria-hidden="true">
        <span style={{ width: `${Math.min(100, percent)}%` }} />
      </span>
      {percent}%{isTight && (percent < 100 ? ', nearly full' : ', full')}
    </span>
  );
}

export function Etcd({ etcd }: { etcd: EtcdSpace }): VNode {
  return (
    <>
      <div class="titled">
        <h2>etcd</h2>
        {etcd.alarms.length === 0 && <span class="quiet">no alarms</span>}
        {etcd.alarms.map((alarm) => (
          <Badge key={alarm} word={`alarm ${alarm}`} tone="bad" />
        ))}
      </div>
      <Table
        name="etcd"
        rows={etcd.members}
        keyOf={({ name }) => name}
        columns={{
          Member: ({ name }) => name,
          Size: ({ sizeBytes }) => inMiB(sizeBytes),
          'In use': ({ inUseBytes }) => inMiB(inUseBytes),
          Quota: () => inMiB(etcd.quotaBytes),
          'Of the quota': ({ sizeBytes }) => <Share sizeBytes={sizeBytes} quotaBytes={etcd.quotaBytes} />,
        }}
        empty="No member has told its size."
      />
    </>
  );
}
