// Turns the resources' `desired` into Terraform's resource and import blocks. Pure.
import { isRef, knownValue } from '../resources/shared/refs';
import type { Blueprint, Desired, Observed, Ref } from '../resources/shared/resource';
import type { Live } from './live';
import { RENDERERS_BY_FILE } from './renderers';
import { type Body, block, comment, Expression, type Nested, nested } from './renderers/hcl';
import { identifier, nameGiver, restOfKey } from './renderers/names';
import type { Renderer, Scope } from './renderers/renderer';

interface Entry {
  file: string;
  renderer: Renderer;
  desired: Desired;
  name: string;
}

const code = (text: string): Expression => new Expression(text);

function lifecycle(ignored: string[] = [], keep = false): Nested | undefined {
  if (!keep && ignored.length === 0) return undefined;
  return nested({ prevent_destroy: keep || undefined, ignore_changes: ignored.length ? ignored.map(code) : undefined });
}

export class Resources {
  /** The blocks of each .tf file. */
  readonly blocks = new Map<string, string[]>();
  readonly otherFiles = new Map<string, string>();
  readonly imports: string[] = [];
  /** The addresses of all resources, and of those without an import. */
  readonly addresses: string[] = [];
  readonly absent: string[] = [];
  readonly notes: string[] = [];
  private readonly entries = new Map<string, Entry>();
  private readonly uniqueName = nameGiver();

  constructor(
    private readonly cluster: Blueprint,
    private readonly live?: Live,
  ) {
    // Names come first, since a resource may refer to one in a later file.
    for (const [file, renderers] of Object.entries(RENDERERS_BY_FILE)) {
      for (const renderer of renderers) {
        for (const desired of renderer.resource.desired(cluster)) {
          const rest = restOfKey(desired.key);
          const wanted = identifier(renderer.name?.(desired.props, rest) ?? rest);
          const name = this.uniqueName(renderer.type ?? renderer.resource.kind, wanted);
          this.entries.set(desired.key, { file, renderer, desired, name });
        }
      }
    }
    for (const entry of this.entries.values()) this.render(entry);
  }

  reference({ ref: key, attribute }: Ref): Expression {
    const entry = this.entries.get(key);
    const named = entry?.renderer.attributes?.[attribute] ?? (attribute === 'id' && 'id');
    if (!entry?.renderer.type || !named) throw new Error(`The export has no reference for ${attribute} of ${key}.`);
    return code(`${entry.renderer.type}.${entry.name}.${named}`);
  }

  private partName(whole: string | undefined, part: string | undefined): string {
    return whole === 'this' ? identifier(part) : identifier(whole, part);
  }

  private scopeOf({ renderer, desired, name }: Entry, referred: Set<string>): Scope<Observed> {
    return {
      cluster: this.cluster,
      seen: this.live?.seen.get(desired.key),
      securityRules: this.live?.securityRules ?? [],
      userData: this.live?.userData?.get(desired.key),
      value: (value) => {
        if (!isRef(value)) return value;
        referred.add(value.ref);
        return this.reference(value);
      },
      known: (value) => knownValue({ state: this.live?.state ?? {} }, value),
      own: (attribute) => code(`${renderer.type}.${name}.${attribute}`),
      part: (of, part, attribute) => {
        referred.add(of.ref);
        return code(`${part.type}.${this.partName(this.entries.get(of.ref)?.name, part.name)}.${attribute}`);
      },
      file: (folder, extension, content) => {
        const path = `${folder}/${name}.${extension}`;
        this.otherFiles.set(path, content);
        return code(`"\${path.module}/${path}"`);
      },
      note: (text) => this.notes.push(text),
    };
  }

  private render(entry: Entry): void {
    const { file, renderer, desired, name } = entry;
    const referred = new Set<string>();
    const scope = this.scopeOf(entry, referred);
    const { body, importId, ignoreChanges, holdsData, parts = [] } = renderer.render(desired.props, scope);
    const blocks: string[] = [];

    if (renderer.type) {
      // Only what Slipway itself waits for, and no argument refers to.
      const unspoken = desired.needs.flatMap((key) => {
        const needed = referred.has(key) ? undefined : this.entries.get(key);
        return needed?.renderer.type ? [code(`${needed.renderer.type}.${needed.name}`)] : [];
      });
      const whole = {
        ...body,
        depends_on: unspoken.length ? unspoken : undefined,
        lifecycle: lifecycle(ignoreChanges, holdsData && Boolean(scope.seen)),
      };
      blocks.push(this.declare(renderer.type, name, whole, scope.seen && (importId ?? scope.seen.id)));
    }
    for (const part of parts) {
      const partName = this.uniqueName(part.type, this.partName(name, part.name));
      const whole = { ...part.body, lifecycle: lifecycle(part.ignoreChanges) };
      blocks.push(this.declare(part.type, partName, whole, part.importId));
    }
    if (blocks.length === 0) return;
    this.blocks.set(file, [...(this.blocks.get(file) ?? []), `${comment(desired.label)}\n${blocks.join('\n\n')}`]);
  }

  private declare(type: string, name: string, body: Body, importId: string | false | undefined): string {
    const address = `${type}.${name}`;
    this.addresses.push(address);
    if (importId) this.imports.push(block('import', [], { to: code(address), id: importId }));
    else this.absent.push(address);
    return block('resource', [type, name], body);
  }
}
