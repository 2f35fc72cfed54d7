// Stands for "react/jsx-runtime", which the dashboard's SDK lacks.

import { createElement } from "./dashboard-react";

export { Fragment } from "./dashboard-react";

export const jsx = (type: unknown, props: object, key?: unknown) =>
  createElement(type, key === undefined ? props : { ...props, key });

export const jsxs = jsx;
