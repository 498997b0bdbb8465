<?xml version="1.0" encoding="utf-8"?>
<DOCUMENT>
<DOCUMENT-NAME>투자판단관련주요경영사항</DOCUMENT-NAME>
<COMPANY-NAME AREGCIK="90000002">누리바이오</COMPANY-NAME>
<BODY>
<SECTION-1><TITLE>1. 주요 내용</TITLE>
<P>면역 항암제 임상 2상 시험에서 일차 목표를 달성했습니다.</P>
</SECTION-1>
</BODY>
</DOCUMENT>
