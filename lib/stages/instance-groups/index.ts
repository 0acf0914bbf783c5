// Every resource is asked for as soon as what it needs is there, so the slow ones are under way from the first step.

import type { StageName } from '../../engine/stage-names';
import type { Stage, Task } from '../../engine/task';
import { backupResources } from '../../resources/backup';
import { computeResources } from '../../resources/compute';
import { dnsResources } from '../../resources/dns';
import { identityResources } from '../../resources/identity';
import { loadBalancerResources } from '../../resources/load-balancer';
import { networkResources } from '../../resources/network';
import type { Resource } from '../../resources/shared/resource';
import { heldBack } from '../shared/held-workers';
import { ensureTasks } from '../shared/resource-tasks';
import { shrinkingFirst } from '../shared/shrink';
import { costTask } from './cost';

/** NAT gateways, and the routes that lead to them. Nothing waits for these but the machines' downloads. */
function isEgress({ key, needs = [], needsId = [] }: Task): boolean {
  return [key, ...needs, ...needsId].some((each) => /^nat-(gateway|address)\//.test(each));
}

export function infrastructureStages(after: StageName[]): Stage[] {
  const stage = (name: StageName, resources: Resource[], has: (task: Task) => boolean = () => true): Stage => ({
    name,
    after,
    tasks: (run) => ensureTasks(resources, run).filter(has),
  });
  return [
    stage('Network', networkResources, (task) => !isEgress(task)),
    stage('Load balancer', loadBalancerResources),
    stage('Egress', networkResources, isEgress),
    {
      name: 'Instance groups',
      after,
      tasks: (run) => [
        ...ensureTasks(computeResources, run).map((task) => heldBack(run, shrinkingFirst(run, task))),
        costTask,
      ],
    },
    stage('Identity', identityResources),
    stage('Backup store', backupResources),
    stage('DNS', dnsResources),
  ];
}
