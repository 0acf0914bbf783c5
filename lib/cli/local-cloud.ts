// What the CLI needs of the local cloud. The entry point supplies it, so that nothing here depends on its code.

export interface LocalState {
  apiUrl: string;
  awsEndpoint: string;
  region: string;
  callLog: string;
  machines: string;
  /** With `vm` machines: the only thing that a spec may give as `network.mirror`. */
  mirror?: string;
  latency: string;
  timeScale: number;
}

export interface UpOptions {
  region?: string;
  machines?: 'process' | 'modelled' | 'vm';
  latency?: 'none' | 'aws';
  timeScale?: number;
  seed?: number;
  quotas?: unknown;
  lambdaConcurrency?: number;
  progress?: (line: string) => void;
}

export interface LocalCloud {
  localUp(options: UpOptions): Promise<LocalState>;
  /** Says whether one was running. */
  localDown(): Promise<boolean>;
  localFaults(faults: unknown): Promise<void>;
  localState(): LocalState | undefined;
  requireLocalState(): LocalState;
  slipwayHome(): string;
}

/** What in this cloud's answers comes from a model, if anything does. */
export function modelledNote({ machines, latency, timeScale }: LocalState): string | undefined {
  const parts = [
    machines === 'modelled' && 'machines are modelled, with no Kubernetes behind them',
    (latency !== 'none' || timeScale !== 1) && `times are modelled (latency ${latency}, time scale ${timeScale})`,
  ].filter(Boolean);
  return parts.length > 0 ? `Local cloud: ${parts.join('; ')}.` : undefined;
}
