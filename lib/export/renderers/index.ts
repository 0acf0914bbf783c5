// Every kind of resource is in one of these two tables. A test sees to that.

import { dnsRenderers } from './dns';
import { iamRenderers } from './iam';
import { loadBalancerRenderers } from './load-balancer';
import { logRenderers } from './logs';
import { machineRenderers } from './machines';
import { networkRenderers } from './network';
import type { Renderer } from './renderer';
import { securityGroupRenderers } from './security-groups';

export const RENDERERS_BY_FILE: Record<string, Renderer[]> = {
  'network.tf': networkRenderers,
  'security-groups.tf': securityGroupRenderers,
  'iam.tf': iamRenderers,
  'load-balancer.tf': loadBalancerRenderers,
  'dns.tf': dnsRenderers,
  'machines.tf': machineRenderers,
  'logs.tf': logRenderers,
};

export const renderers: Renderer[] = Object.values(RENDERERS_BY_FILE).flat();

export const STAYS_WITH_SLIPWAY: { kinds: string[]; text: string }[] = [
  {
    kinds: ['pki', 'issuer'],
    text: "Keys: the certificate authorities, the key that encrypts Secrets, the service-account issuer, and people's credentials.",
  },
  {
    kinds: [
      'agent-bundle',
      'trusted-cas',
      'machine-config',
      'control-plane-settings',
      'component-settings',
      'cluster-objects',
      'staged-files',
    ],
    text: "Bootstrap: the agent, each group's configuration (labels, taints, files, your userData), forming etcd, joining nodes, and add-ons.",
  },
  {
    kinds: ['backup-store'],
    text: 'Day two: backups, restores, upgrades, rolls, drains, validation and drift repair.',
  },
  {
    kinds: [
      'kubernetes-load-balancer',
      'kubernetes-target-group',
      'kubernetes-security-group',
      'kubernetes-interface',
      'kubernetes-volume',
      'external-dns-records',
      'external-record',
    ],
    text: 'Clearing up what Kubernetes makes (load balancers, security groups, interfaces, volumes, DNS records), and telling you which record to make at an external DNS provider.',
  },
];
