import type { Command } from 'commander';
import { isDenied } from '../aws/errors';
import type { SlipwayClient } from '../client';
import { DEFAULT_STACK_NAME } from '../deploy/settings';
import { Failure, foreignCode, messageOf } from '../failure';
import { BadInput, EXIT } from './errors';
import { type LocalCloud, modelledNote } from './local-cloud';
import type { Output } from './output';

export interface Api {
  apiUrl: string;
  region: string;
}

interface GlobalOptions {
  local?: boolean;
  stack?: string;
  region?: string;
}

/** One run of the CLI: where it acts, and how it answers. */
export class Session {
  exitStatus: number = EXIT.done;
  private found?: Promise<Api>;

  constructor(
    private readonly program: Command,
    readonly output: Output,
    readonly local: () => Promise<LocalCloud>,
  ) {}

  private get options(): GlobalOptions {
    return this.program.opts();
  }

  get target(): 'local' | 'aws' {
    const named = this.options.local ? 'local' : process.env.SLIPWAY_TARGET || 'aws';
    if (named === 'local' || named === 'aws') return named;
    throw new BadInput('BadTarget', `SLIPWAY_TARGET is "${named}".`, 'Set it to local or aws, or unset it.');
  }

  get stack(): string {
    return this.options.stack ?? (process.env.SLIPWAY_STACK || DEFAULT_STACK_NAME);
  }

  /** Only what `--region` says. */
  get region(): string | undefined {
    return this.options.region;
  }

  /** Given for a stack that the caller may call but not look up. */
  get apiUrl(): string | undefined {
    return process.env.SLIPWAY_API_URL || undefined;
  }

  async home(): Promise<string> {
    return (await this.local()).slipwayHome();
  }

  /** A command for the user to type, which acts where this one does. */
  commandLine(command: string): string {
    const { local, stack, region } = this.options;
    return ['slipway', command, local && '--local', stack && `--stack ${stack}`, region && `--region ${region}`]
      .filter(Boolean)
      .join(' ');
  }

  api(): Promise<Api> {
    this.found ??= this.target === 'local' ? this.localApi() : this.awsApi();
    return this.found;
  }

  async client(): Promise<SlipwayClient> {
    const [{ SlipwayClient }, api] = await Promise.all([import('../client'), this.api()]);
    if (this.target === 'aws') return new SlipwayClient(api);
    const caller = process.env.SLIPWAY_LOCAL_CALLER;
    const headers = caller ? { 'x-slipway-caller': caller } : undefined;
    return new SlipwayClient({ ...api, credentials: 'unsigned', headers, pollMilliseconds: 200 });
  }

  /** For commands whose answer shows machines or times. */
  async labelModelled(): Promise<void> {
    const note = this.target === 'local' && modelledNote((await this.local()).requireLocalState());
    if (note) this.output.say(note);
  }

  private async localApi(): Promise<Api> {
    const { apiUrl, region } = (await this.local()).requireLocalState();
    if (this.region && this.region !== region) {
      throw new BadInput('WrongRegion', `The local cloud is in ${region}, not in ${this.region}.`);
    }
    if (this.stack !== DEFAULT_STACK_NAME) {
      const message = `The local cloud has only the stack ${DEFAULT_STACK_NAME}, not ${this.stack}.`;
      throw new BadInput('StackNotFound', message, 'Start a second local cloud under another SLIPWAY_HOME.');
    }
    return { apiUrl, region };
  }

  private async awsApi(): Promise<Api> {
    const { findStack, regionOf } = await import('../deploy/find');
    const { apiUrl } = this;
    if (apiUrl) {
      if (!URL.canParse(apiUrl)) throw new BadInput('BadTarget', `SLIPWAY_API_URL is not a URL: ${apiUrl}`);
      const { regionOfUrl } = await import('../client/signing');
      return { apiUrl, region: regionOfUrl(apiUrl) ?? (await regionOf({ region: this.region })) };
    }
    // Without this, the lack of credentials would show as an error of the SDK's, which gives no advice.
    const { defaultCredentials } = await import('../client/signing');
    await defaultCredentials()().catch(({ code, message, hint }) => {
      throw new BadInput(foreignCode(code), message, `${hint} For the local cloud, add --local.`);
    });
    return findStack(this.stack, this.region).catch((cause: unknown) => {
      if (cause instanceof Failure) throw cause;
      const message = `The stack ${this.stack} could not be looked up: ${messageOf(cause)}`;
      const hint = 'Check your credentials. Without cloudformation:DescribeStacks, set SLIPWAY_API_URL.';
      throw isDenied(cause) ? new BadInput('Forbidden', message, hint) : new Failure('LookupFailed', message, hint);
    });
  }
}
