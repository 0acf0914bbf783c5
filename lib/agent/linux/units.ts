// systemd units, by file name.
import { AGENT_PATH } from '../../protocol/commands';
import type { Job, KubeletLaunch } from '../base/host';
import { paths } from '../base/paths';
import { BIN, CREDENTIAL_PROVIDER_CONFIG, CREDENTIAL_PROVIDERS } from './system';
import { lines } from './system-files';

export const UNITS = '/etc/systemd/system';
const JOB_TIMEOUT = '1h';

/** One argument of `ExecStart`, in which systemd then expands nothing. */
export function quoted(argument: string): string {
  const escaped = argument
    .replace(/[\\"]/g, '\\$&')
    .replace(/[%$]/g, '$&$&')
    .replace(/\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `"${escaped}"`;
}

export function containerdUnit(): string {
  return lines(
    '[Unit]',
    'Description=containerd',
    'After=network.target local-fs.target',
    'StartLimitIntervalSec=0',
    '[Service]',
    'Type=notify',
    `ExecStart=${BIN}/containerd`,
    'Delegate=yes',
    'KillMode=process',
    'Restart=always',
    'RestartSec=2',
    'LimitNOFILE=1048576',
    'LimitNPROC=infinity',
    'TasksMax=infinity',
    'OOMScoreAdjust=-999',
  );
}

export function kubeletFlags(launch: KubeletLaunch, hasProviders: boolean): string[] {
  const labels = Object.entries(launch.labels).map(([key, value]) => `${key}=${value}`);
  const { 'node-labels': moreLabels, ...extraArgs } = launch.extraArgs;
  const flags = {
    config: paths.kubeletConfig,
    'bootstrap-kubeconfig': paths.kubeletBootstrap,
    kubeconfig: paths.kubeletKubeconfig,
    'cloud-provider': 'external',
    'hostname-override': launch.nodeName,
    'node-ip': launch.address,
    'node-labels': [...labels, ...(moreLabels ? [moreLabels] : [])].join(','),
    ...(hasProviders && {
      'image-credential-provider-config': CREDENTIAL_PROVIDER_CONFIG,
      'image-credential-provider-bin-dir': CREDENTIAL_PROVIDERS,
    }),
    ...extraArgs,
  };
  return Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
}

/** It has no `[Install]`: after a reboot the agent starts it, once the right volumes are mounted. */
export function kubeletUnit(launch: KubeletLaunch, hasProviders: boolean): string {
  return lines(
    '[Unit]',
    'Description=kubelet',
    'Wants=containerd.service',
    'After=containerd.service',
    'StartLimitIntervalSec=0',
    '[Service]',
    `ExecStart=${[`${BIN}/kubelet`, ...kubeletFlags(launch, hasProviders).map(quoted)].join(' \\\n  ')}`,
    'Restart=always',
    'RestartSec=2',
  );
}

/** The last unit is the one to start. */
export function jobUnits({ name, description, everySeconds, mayEnd }: Job): [string, string][] {
  const head = ['[Unit]', `Description=Slipway: ${description}`, 'StartLimitIntervalSec=0'];
  const service = (...settings: string[]): [string, string] => [
    `slipway-${name}.service`,
    lines(...head, '[Service]', `ExecStart=${AGENT_PATH} ${name}`, ...settings),
  ];
  if (everySeconds === undefined) return [service(`Restart=${mayEnd ? 'on-failure' : 'always'}`, 'RestartSec=2')];
  const timer = lines(
    ...head,
    '[Timer]',
    `OnActiveSec=${everySeconds}`,
    `OnUnitInactiveSec=${everySeconds}`,
    'AccuracySec=1',
  );
  return [service('Type=oneshot', `TimeoutStartSec=${JOB_TIMEOUT}`), [`slipway-${name}.timer`, timer]];
}
