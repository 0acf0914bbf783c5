// How a guest saves its emulated processors. A member has none to spare. As its API server begins to listen, it makes
// some forty connections to itself, and exits if they take over 10 s. A command is withdrawn unless it begins in a minute.
import { AGENT_PATH } from '../../../lib/protocol/commands';
import favourApiServer from './favour-api-server.sh';

/** For every program in a guest and its containers. Switches of threads and handshakes are dear, and memory is not. */
export const THRIFTY_GO = { GOGC: '300', GOMAXPROCS: '1', GODEBUG: 'tlsmlkem=0' };
export const THRIFTY = { ...THRIFTY_GO, NODE_COMPILE_CACHE: '/var/cache/node' };

/** There is only ever one member, too slow to renew a lease. Its clients must not swamp an API server that is starting. */
const PATIENT_CLIENT = '--leader-elect=false --kube-api-qps=2 --kube-api-burst=4';

/** The one program that has to use both processors. */
export const MORE_ENVIRONMENT: Record<string, string> = { 'kube-apiserver': 'GOMAXPROCS=2' };

export const MORE_FLAGS: Record<string, string> = {
  'kube-apiserver': '--etcd-healthcheck-timeout=8s --etcd-readycheck-timeout=8s',
  'kube-controller-manager': PATIENT_CLIENT,
  'kube-scheduler': PATIENT_CLIENT,
};

/** Each start of the agent takes 10 s or more of a processor, so a job that can wait runs every ten minutes. */
const SELDOM = '[Timer]\nOnActiveSec=\nOnActiveSec=600\nOnUnitInactiveSec=600\n';

const FAVOUR = '/usr/local/sbin/favour-api-server';

/** systemd's usual weight is 100. Among the services, a command goes first. */
const UNITS = {
  'qemu-guest-agent.service.d/thrift.conf': '[Service]\nCPUWeight=500\n',
  // Node.js stores compiled code only when a run ends, and the boot starts the jobs before it has.
  'slipway-boot.service.d/thrift.conf': `[Service]\nExecStartPre=-${AGENT_PATH}\n`,
  'slipway-backup.timer.d/thrift.conf': SELDOM,
  'slipway-defrag.timer.d/thrift.conf': SELDOM,
  'kubelet.service.d/thrift.conf': '[Unit]\nWants=favour-api-server.service\n',
  'favour-api-server.service': `[Service]\nExecStart=/bin/sh ${FAVOUR}\n`,
};

/** As cloud-init's `write_files` takes them. */
export const THRIFT_FILES = [
  { path: FAVOUR, content: favourApiServer },
  ...Object.entries(UNITS).map(([name, content]) => ({ path: `/etc/systemd/system/${name}`, content })),
];

/** A command that is slow to begin is followed by a probe, which must not make it slower still. */
export const nicenessOf = (commandId: string): number => (commandId.startsWith('probe-') ? 19 : 0);

/** On this computer, a worker's QEMU gives way to the member's. */
export const WORKER_NICENESS = 4;
