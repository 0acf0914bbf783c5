// The fields of Kubernetes' objects that the stand-in kubelet reads.

export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { kind: string; name: string }[];
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  lastTransitionTime?: string;
}

export interface Container {
  name: string;
  image: string;
  command?: string[];
  args?: string[];
  env?: { name: string; value?: string }[];
  volumeMounts?: { name: string; mountPath: string }[];
}

export interface Pod {
  metadata: Metadata;
  spec: {
    containers: Container[];
    nodeName?: string;
    hostNetwork?: boolean;
    terminationGracePeriodSeconds?: number;
    volumes?: { name: string; hostPath?: { path: string } }[];
  };
  status?: { phase?: string; conditions?: Condition[] };
}

export interface Taint {
  key: string;
  value?: string;
  effect: string;
}

export interface Node {
  metadata: Metadata;
  spec: { providerID?: string; podCIDR?: string; taints?: Taint[] };
  status?: { conditions?: Condition[] };
}

export interface List<Item> {
  metadata: { resourceVersion: string };
  items: Item[];
}

export const UNINITIALIZED: Taint = {
  key: 'node.cloudprovider.kubernetes.io/uninitialized',
  value: 'true',
  effect: 'NoSchedule',
};
