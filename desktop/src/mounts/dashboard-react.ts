// Stands for "react" in the dashboard tab: hooks work only with the copy that renders them.

export const {
  Component,
  Fragment,
  createContext,
  createElement,
  forwardRef,
  memo,
  useCallback,
  useContext,
  useEffect,
  useId,
  useLayoutEffect,
  useMemo,
  useReducer,
  useRef,
  useState,
  useSyncExternalStore,
} = (window as any).__HERMES_PLUGIN_SDK__.React;
