import { PlanView } from "../plans/PlanView";
import type { View } from "../shell";
import { BlameView } from "./BlameView";
import { ChangeView } from "./ChangeView";
import { CompareView } from "./CompareView";
import { KeysView } from "./KeysView";
import { RecoverView } from "./RecoverView";
import { RunView } from "./RunView";
import { SearchView } from "./SearchView";
import { SessionsView } from "./SessionsView";
import { StatusView } from "./StatusView";
import { TurnView } from "./TurnView";

export function AnyView({ view }: { view: View }) {
  switch (view.is) {
    case "change":
      return <ChangeView {...view} />;
    case "run":
      return <RunView {...view} />;
    case "turn":
      return <TurnView {...view} />;
    case "compare":
      return <CompareView {...view} />;
    case "blame":
      return <BlameView {...view} />;
    case "search":
      return <SearchView {...view} />;
    case "recover":
      return <RecoverView {...view} />;
    case "plan":
      return <PlanView {...view} />;
    case "sessions":
      return <SessionsView />;
    case "status":
      return <StatusView />;
    case "keys":
      return <KeysView />;
  }
}
