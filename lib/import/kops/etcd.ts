import { isDuration } from '../../spec/values/durations';
import type { ControlPlaneDraft, SpecDraft } from '../shared/conversion';
import type { Field } from '../shared/field';
import { encrypted } from '../shared/machines';

export interface Etcd {
  members: number;
  volume: ControlPlaneDraft['etcdVolume'];
  backup: SpecDraft['backup'];
}

const OWN = "etcd runs with Slipway's settings";

/** The first value, with a note for each other field that differs from it. */
function agreed<T>(fields: Field[], read: (field: Field) => T | undefined, concern?: 'encryption'): T | undefined {
  const values = fields.map(read);
  const first = values.find((value) => value !== undefined);
  for (const [index, field] of fields.entries()) {
    if (values[index] !== undefined && values[index] !== first)
      field.drop('all members share one setting, and the first of the main cluster is used', concern);
  }
  return first;
}

export function readEtcd(spec: Field): Etcd {
  const all = spec.at('etcdClusters').items();
  const main = all.find((cluster) => cluster.at('name').text() === 'main') ?? all[0];
  const clusters = main ? [main, ...all.filter((cluster) => cluster !== main)] : [];
  for (const cluster of clusters) {
    cluster.at('name').accept();
    if (cluster !== main) cluster.change('is merged into the main etcd cluster: Slipway runs one');
    for (const key of ['enableEtcdTLS', 'enableTLSAuth'])
      if (cluster.at(key).flag() === false) cluster.at(key).change('etcd always uses TLS with client certificates');
    cluster.dropEach({
      'provider version image leaderElectionTimeout heartbeatInterval memoryRequest cpuRequest': OWN,
      backups: "backups go to the stack's bucket; spec.backup.copyTo keeps a copy elsewhere",
    });
  }
  const members = clusters.flatMap((cluster) => cluster.at('etcdMembers').items());
  for (const member of members) {
    // Each control-plane machine is a member, which is all that these two say.
    for (const key of ['name', 'instanceGroup']) member.at(key).accept();
    encrypted(member.at('encryptedVolume'));
    member.dropEach({ 'volumeType volumeIops volumeThroughput': 'Slipway chooses the type and speed of etcd volumes' });
  }
  const each = (holders: Field[], path: string): Field[] => holders.map((holder) => holder.at(path));
  const interval = (field: Field): string | undefined => {
    const text = field.text();
    return !text || isDuration(text) ? text : field.drop('it is not in whole hours, minutes and seconds');
  };
  const days = agreed(each(clusters, 'manager.backupRetentionDays'), (field) => field.count());
  const every = agreed(each(clusters, 'manager.backupInterval'), interval);
  for (const manager of each(clusters, 'manager')) manager.dropRest('there is no etcd-manager');
  return {
    members: main?.at('etcdMembers').items().length ?? 0,
    volume: {
      size: agreed(each(members, 'volumeSize'), (field) => field.count()),
      kmsKeyId: agreed(each(members, 'kmsKeyId'), (field) => field.text(), 'encryption'),
    },
    backup: { every, keep: days ? `${days}d` : spec.conversion.byDefault('keep', '90d') },
  };
}
