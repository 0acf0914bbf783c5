/** Something that an apply takes away from the cluster's users. */
export interface Loss {
  kind: 'access' | 'addon' | 'object';
  /** A principal, an address, an add-on, or "Deployment web/app". */
  name: string;
  detail: string;
}
