import type { VNode } from 'preact';
import type { ClusterView } from '../../client';
import { labelsInWords } from '../../spec/selector';

export function Labels({ cluster }: { cluster: ClusterView }): VNode | null {
  const words = labelsInWords(cluster.labels);
  return words.length > 0 ? <span class="quiet labels">{words.join(' ')}</span> : null;
}

export function Risks({ cluster: { risks } }: { cluster: ClusterView }): VNode | null {
  // A stack of an earlier release does not say.
  if (!risks) return null;
  if (risks.length === 0) return <span class="quiet">None</span>;
  return (
    <span class="phrases">
      {risks.map(({ kind, summary, message }) => (
        <span key={kind} class="warn" title={message}>
          {summary}{' '}
        </span>
      ))}
    </span>
  );
}
