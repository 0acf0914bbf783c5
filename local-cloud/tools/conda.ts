import { Failure, messageOf } from '../../lib/failure';
import { sha256 } from '../../lib/sha256';
import { cached, type Progress } from './cache';
import { findProgram, runProgram } from './programs';

const INSTALLERS = ['micromamba', 'mamba', 'conda'];

/** These set a variable where their shell hook replaces the program with a function. */
export function findCondaInstaller(): string | undefined {
  return (
    INSTALLERS.map((name) => findProgram(name)).find(Boolean) ??
    (process.env.MAMBA_EXE || process.env.CONDA_EXE || undefined)
  );
}

/** Installs packages (`name` or `name=version`) from conda-forge once, and gives the prefix that holds their `bin`. */
export function ensureCondaPackages(name: string, packages: string[], progress?: Progress): Promise<string> {
  const hash = sha256(packages.join(' ')).slice(0, 8);
  return cached(`tools/${name}-${hash}`, async (prefix) => {
    const installer = findCondaInstaller();
    if (!installer) {
      throw new Failure(
        'ToolMissing',
        `${name} comes from conda-forge, and none of ${INSTALLERS.join(', ')} is on the PATH.`,
        'Install micromamba, with `brew install micromamba` or `"$SHELL" <(curl -L https://micro.mamba.pm/install.sh)`.',
      );
    }
    progress?.(`Installing ${name} from conda-forge, once`);
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    try {
      await runProgram(installer, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages]);
    } catch (cause) {
      const hint = 'Check the network, the free disk space and the mirror in .condarc, then run the command again.';
      throw new Failure('ToolInstallFailed', `Could not install ${name}: ${messageOf(cause)}`, hint, { cause });
    }
  });
}
