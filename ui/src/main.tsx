import { render } from "preact";
import "./styles/base.css";

render(<h1>flameline</h1>, document.body);
