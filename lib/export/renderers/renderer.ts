// What a kind of resource needs to be written as Terraform.
import type { SecurityGroupRule } from '@aws-sdk/client-ec2';
import type { Blueprint, Observed, Ref, Resource } from '../../resources/shared/resource';
import type { Body, Expression } from './hcl';

export interface Rendered {
  body: Body;
  /** Default: the id of what was seen. */
  importId?: string;
  /** Arguments whose difference from AWS is no change. */
  ignoreChanges?: string[];
  /** Once it is imported, Terraform refuses to destroy it. */
  holdsData?: boolean;
  /** What Terraform has as resources of their own, such as a role's policies. */
  parts?: Part[];
}

export interface Part {
  type: string;
  /** Follows the name of the resource that it is part of. */
  name?: string;
  body: Body;
  /** Only if it exists. */
  importId?: string | false;
  ignoreChanges?: string[];
}

export interface Scope<Seen> {
  cluster: Blueprint;
  /** The resource in AWS, if the cluster is live and has it. */
  seen?: Seen;
  /** Of the live cluster's security groups. */
  securityRules: SecurityGroupRule[];
  /** Of a live launch template. */
  userData?: string;
  /** A reference for a `Ref`. A literal stands for itself. */
  value(value: Ref | string): Expression | string;
  /** What the live cluster has stored for a `Ref`. */
  known(value: Ref | string): string | undefined;
  /** An attribute of the resource that is being rendered. */
  own(attribute: string): Expression;
  /** An attribute of a part of the resource that `of` refers to. */
  part(of: Ref, part: Pick<Part, 'type' | 'name'>, attribute: string): Expression;
  /** Adds a file to the export, and gives its path. */
  file(folder: string, extension: string, content: string): Expression;
  note(text: string): void;
}

export interface Rendering<Props, Seen> {
  /** Absent if the resource is only parts. */
  type?: string;
  /** Default: what follows the kind in its key, or `this`. */
  name?(props: Props, rest: string): string;
  /** Terraform's name for each stored attribute that others refer to. `id` is `id` unless it is named here. */
  attributes?: Record<string, string>;
  render(props: Props, scope: Scope<Seen>): Rendered;
}

export interface Renderer extends Rendering<unknown, Observed> {
  resource: Resource;
}

export function renderer<Props, Seen extends Observed>(
  resource: Resource<Props, Seen>,
  rendering: Rendering<Props, Seen>,
): Renderer {
  return { resource, ...rendering } as Renderer;
}

/** Terraform's arguments for AWS's settings. One without an argument must not be dropped silently. */
export function translated(settings: Record<string, string | number>, names: Record<string, string>): Body {
  return Object.fromEntries(
    Object.entries(settings).map(([key, value]) => {
      if (!names[key]) throw new Error(`The export has no Terraform argument for ${key}.`);
      return [names[key], /^(true|false|\d+)$/.test(String(value)) ? JSON.parse(String(value)) : value];
    }),
  );
}
