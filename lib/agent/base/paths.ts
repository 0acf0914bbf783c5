/** The name by which machines reach the API. It is in each machine's hosts file, and in no DNS zone. */
export const ENDPOINT_NAME = 'api.slipway.internal';

/** Where things live on a machine. */
export const paths = {
  hosts: '/etc/hosts',
  /** Written by user data. */
  bootParams: '/etc/slipway/seed.json',
  state: '/var/lib/slipway',
  /** What the control plane's files were made from. */
  componentSettings: '/var/lib/slipway/components.json',
  /** Exists once this machine's API server has been ready. */
  settingsServed: '/var/lib/slipway/done/components',
  /** Exists from the end of a member's boot until the next one begins, or the machine stops. */
  booted: '/run/slipway/booted',
  /** A mark for each optional job that is to run. */
  wantedJobs: '/run/slipway/wanted-jobs',
  /** How far the stream of changes has come. */
  streamPosition: '/run/slipway/stream.json',
  /** Exists while a roll keeps this member's API server out of service. */
  leaving: '/run/slipway/leaving.json',
  /** Helm's logins to registries, while it pulls a chart. */
  logins: '/run/slipway/logins',
  kubernetes: '/etc/kubernetes',
  pki: '/etc/kubernetes/pki',
  manifests: '/etc/kubernetes/manifests',
  etcdManifest: '/etc/kubernetes/manifests/etcd.yaml',
  apiServerManifest: '/etc/kubernetes/manifests/kube-apiserver.yaml',
  /** Where that manifest is kept while a restore or a roll has stopped the API server. */
  fencedManifest: '/etc/kubernetes/fenced/kube-apiserver.yaml',
  ca: '/etc/kubernetes/pki/ca.crt',
  kubeadmConfig: '/etc/kubernetes/kubeadm.yaml',
  /** Mounted into the API server's pod. */
  apiServerFiles: '/etc/kubernetes/apiserver',
  /** What `kubectl` and `helm` use: full rights, at this member's own address. */
  agentKubeconfig: '/etc/kubernetes/slipway-agent.conf',
  kubeletBootstrap: '/etc/kubernetes/bootstrap-kubelet.conf',
  /** The kubelet writes it. */
  kubeletKubeconfig: '/etc/kubernetes/kubelet.conf',
  kubeletConfig: '/var/lib/kubelet/config.yaml',
  /** A link, which the kubelet moves as it renews. */
  kubeletCertificate: '/var/lib/kubelet/pki/kubelet-client-current.pem',
  /** The certificate and the key with which the kubelet serves. It must start again to use new ones (kubernetes#133001). */
  kubeletServing: '/var/lib/kubelet/pki/kubelet-serving.pem',
  auditLogs: '/var/log/kubernetes/audit',
  etcdMount: '/var/lib/etcd',
  /** Below the mount, whose own top holds `lost+found`. */
  etcdData: '/var/lib/etcd/data',
} as const;
