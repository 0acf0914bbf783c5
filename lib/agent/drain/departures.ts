// One pass over the nodes of a drain: it asks what is on them to leave, and sees what has not.
import { few } from '../../phrases';
import { ifFound, type KubeApi } from '../kubernetes/api';
import type { KubeNode } from '../kubernetes/objects';
import { exclude, nodePath, unlessRefused } from './marks';
import { evictAll, type Holdout, isMovable, Leavers, type Pod, podName, podsOn } from './pods';
import { DEREGISTRATION_SECONDS, readTraffic, type Traffic } from './traffic';
import { type Attachment, listAttachments, volumesToDetach } from './volumes';

/** What is still on a node. */
export interface Remains {
  node: string;
  holdouts: Holdout[];
  /** Looked for once the pods have left. */
  volumes: string[];
  /** Load balancers may still send to it. */
  hasTraffic: boolean;
  /** Why it could not be taken out of load balancers that send to it. */
  labelRefusal?: string;
  /** Pods that came to it in spite of the cordon. They are not waited for. */
  returned: Pod[];
}

export const isEmpty = ({ holdouts, volumes, hasTraffic }: Remains): boolean =>
  holdouts.length === 0 && volumes.length === 0 && !hasTraffic;

/** For the operation's record: what ends with the machine. */
export function notesOf({ node, volumes, hasTraffic, labelRefusal, returned }: Remains): string[] {
  const late = `The drain of ${node} reached its deadline`;
  const pods = few(returned.map(podName));
  return [
    volumes.length > 0 && `${late} with volumes attached, which the machine's end releases: ${few(volumes)}.`,
    hasTraffic && `${late} before load balancers had had ${DEREGISTRATION_SECONDS} s to stop sending to it.`,
    labelRefusal && `${node} stayed in load balancers, for the cluster refused its label: ${labelRefusal}`,
    pods && `Pods that tolerate the cordon or name the node came back to ${node}, and end with it: ${pods}.`,
  ].filter((note): note is string => Boolean(note));
}

const isDead = ({ status }: KubeNode): boolean =>
  status.conditions?.some((each) => each.type === 'Ready' && each.status === 'Unknown') ?? false;

export class Departures {
  private readonly leavers: Map<string, Leavers>;
  private traffic?: Traffic;

  /** Without a lease, the nodes leave the load balancers for good. */
  constructor(
    private readonly api: KubeApi,
    nodes: string[],
    private readonly lease?: number,
  ) {
    this.leavers = new Map(nodes.map((name) => [name, new Leavers()]));
  }

  async poll(): Promise<Remains[]> {
    const traffic = this.traffic ?? (await readTraffic(this.api));
    this.traffic = traffic;
    let listing: Promise<Attachment[]> | undefined;
    const attachments = (): Promise<Attachment[]> => {
      listing ??= listAttachments(this.api);
      return listing;
    };
    // All are awaited, so that none labels its node after a failed drain has taken the labels off.
    const polls = [...this.leavers].map(([name, leavers]) => this.pollNode(name, leavers, traffic, attachments));
    await Promise.allSettled(polls);
    return (await Promise.all(polls)).flatMap((remains) => remains ?? []);
  }

  /** The node is read each time, because it may die or go meanwhile. */
  private async pollNode(
    name: string,
    leavers: Leavers,
    traffic: Traffic,
    attachments: () => Promise<Attachment[]>,
  ): Promise<Remains | undefined> {
    const { api } = this;
    const node = await ifFound(api.get<KubeNode>(nodePath(name)));
    if (!node) return undefined;
    const pods = await podsOn(api, name);
    const leaving = leavers.among(pods);
    // The label would cut such a pod off for as long as its budget holds it here.
    const servesHere = leaving.some((pod) => !pod.metadata.deletionTimestamp && traffic.needsOwnNode(pod));
    let labelRefusal: string | undefined;
    const onRefusal = (why: string): void => {
      if (traffic.reachesNodes) labelRefusal = why;
    };
    const excludedAt =
      servesHere && !isDead(node) ? undefined : await unlessRefused(exclude(api, node, this.lease), onRefusal);
    const holdouts = await evictAll(api, leaving);
    // With no kubelet, no pod is seen to end and no volume is unmounted. Waiting would protect nothing.
    if (isDead(node)) return undefined;

    const staying = pods.filter((pod) => !leaving.includes(pod));
    const isRecent = excludedAt !== undefined && Date.now() - excludedAt < DEREGISTRATION_SECONDS * 1000;
    return {
      node: name,
      holdouts,
      volumes: holdouts.length > 0 ? [] : await volumesToDetach(api, node, await attachments(), staying),
      hasTraffic: traffic.reachesNodes && isRecent,
      labelRefusal,
      returned: staying.filter(isMovable),
    };
  }
}
